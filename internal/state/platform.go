package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/cloud"
)

// ErrIncompatible means that a charm was not built for a base or an architecture.
const ErrIncompatible = errors.ConstError("incompatible base")

// platform is where a charm is to run. A part that is not known is empty.
type platform struct {
	// what opens a sentence that the platform ends, as in "machine 0 runs".
	what       string
	base, arch string
}

func (p platform) String() string {
	if p.base != "" && p.arch != "" {
		return fmt.Sprintf("%s %s on %s", p.what, p.base, p.arch)
	}
	return p.what + " " + p.base + p.arch
}

func (m Machine) platform() platform {
	arch := m.Instance.Trait("arch")
	if arch == "" && m.Constraints.Arch != nil {
		arch = *m.Constraints.Arch
	}
	return platform{"machine " + m.ID + " runs", m.Base, arch}
}

// cloudPlatform is what every machine that the cloud starts has in common.
func (v ModelView) cloudPlatform() platform {
	own := v.Cloud()
	return platform{fmt.Sprintf("the cloud %q runs", own.Name), own.Attributes[cloud.BaseAttribute], own.Attributes[cloud.ArchAttribute]}
}

// checkRunsOn refuses a platform that an application's charm was not built for.
// The refusal names command as the one whose --force waives it.
func checkRunsOn(command string, application Application, ch Charm, platforms ...platform) error {
	for _, p := range platforms {
		if !application.Forced && !ch.RunsOn(p.base, p.arch) {
			return refuse(ErrIncompatible, "charm %q is for %s, and %s\nUse a build of the charm for that, or %s it with --force.",
				ch.Meta.Name, ch.DescribePlatforms(), p, command)
		}
	}
	return nil
}

// hostPlatforms returns those of the machines that an application's units are on.
func (v ModelView) hostPlatforms(application string) []platform {
	var platforms []platform
	for _, unit := range v.Units(application) {
		if machine, err := v.Machine(unit.MachineID); err == nil {
			platforms = append(platforms, machine.platform())
		}
	}
	return platforms
}

// checkPlatforms refuses a charm that cannot run where an application's units
// are, or where its new machines would be.
func (v ModelView) checkPlatforms(command string, application Application, ch Charm) error {
	platforms := v.hostPlatforms(application.Name)
	if !application.Subordinate {
		platforms = append(platforms, v.newPlatforms(application)...)
	}
	return checkRunsOn(command, application, ch, platforms...)
}

// newPlatforms returns what is known of the machines that an application's new units would get.
func (v ModelView) newPlatforms(application Application) []platform {
	var platforms []platform
	if arch := application.Constraints.WithFallbacks(v.Model().Constraints).Arch; arch != nil && *arch != "" {
		platforms = append(platforms, platform{"the constraints ask for", application.Base, *arch})
	}
	if fixed := v.cloudPlatform(); fixed.base != "" || fixed.arch != "" {
		fixed.base = cmp.Or(fixed.base, application.Base)
		platforms = append(platforms, fixed)
	}
	return platforms
}

// checkPlacement refuses a machine that does not suit an application, or the
// subordinates that would follow its unit there.
func (v ModelView) checkPlacement(application Application, machine Machine) error {
	ch := lookup[Charm](v.r, v.keys.charm(application.CharmURL))
	if err := checkRunsOn("deploy", application, ch, machine.platform()); err != nil {
		return err
	}
	if !application.Forced && len(ch.Bases()) > 0 && machine.Base != application.Base {
		return refuse(ErrIncompatible, "application %q has the base %s, and %s\nChoose another machine, or deploy it with --force.",
			application.Name, application.Base, machine.platform())
	}
	for _, name := range v.attachedTo(application.Name) {
		subordinate := lookup[Application](v.r, v.keys.application(name))
		if err := checkRunsOn("deploy", subordinate, lookup[Charm](v.r, v.keys.charm(subordinate.CharmURL)), machine.platform()); err != nil {
			return errors.Annotatef(err, "its subordinate %q cannot follow", name)
		}
	}
	return nil
}

// checkAttachable refuses a subordinate that cannot run where a principal application does.
func (v ModelView) checkAttachable(subordinate Application, principal string) error {
	platforms := v.hostPlatforms(principal)
	if len(platforms) == 0 {
		base := lookup[Application](v.r, v.keys.application(principal)).Base
		platforms = []platform{{fmt.Sprintf("application %q runs", principal), base, v.cloudPlatform().arch}}
	}
	return checkRunsOn("deploy", subordinate, lookup[Charm](v.r, v.keys.charm(subordinate.CharmURL)), platforms...)
}

// deployBase takes the base asked for, else that of the first machine named if
// the charm runs on it, else chooses.
func (v ModelView) deployBase(args DeployArgs, ch Charm) (string, error) {
	for _, id := range args.Placement {
		if machine, err := v.Machine(id); err == nil && args.Base == "" && ch.RunsOn(machine.Base, "") {
			return machine.Base, nil
		}
	}
	return v.chooseBase(args.Base, ch.Bases())
}

// preferredBase is the cloud's only base or else the model's default, if it is
// among those supported. No list supports them all.
func (v ModelView) preferredBase(supported []charm.Base) (string, bool) {
	for _, text := range []string{v.cloudPlatform().base, v.Config().DefaultBase()} {
		if base, err := charm.ParseBase(text); err == nil && (len(supported) == 0 || slices.Contains(supported, base)) {
			return base.String(), true
		}
	}
	return "", false
}

// checkAssumptions refuses a charm that needs what the model lacks, or asks too
// much of LXD. Force waives both, but cannot make it a machine charm.
func (v ModelView) checkAssumptions(ch Charm, force bool) error {
	agent := v.Model().AgentVersion
	waived := ch.Meta
	waived.Assumes = nil
	if err := waived.CheckSupported(agent); err != nil || force {
		return err
	}
	if err := ch.Meta.CheckSupported(agent); err != nil {
		return refuse(errors.NotSupported, "%v\nPass --force to run it regardless.", err)
	}
	return ch.CheckLXDProfile()
}

// baseProblem describes the first unit whose charm is not for what its machine
// turned out to run. A named image gets past the checks of a deployment.
func (v ModelView) baseProblem(machine Machine) string {
	for _, unit := range namesUnder(v.r, v.keys.hosted(machine.ID)) {
		application := lookup[Application](v.r, v.keys.application(applicationOf(unit)))
		ch := lookup[Charm](v.r, v.keys.charm(v.charmOf(unit)))
		if p := machine.platform(); machine.Provisioned() && !application.Forced && !ch.RunsOn(p.base, p.arch) {
			return fmt.Sprintf("%s is for %s, and %s; \"refresh --force\" accepts that", unit, ch.DescribePlatforms(), p)
		}
	}
	return ""
}
