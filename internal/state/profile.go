package state

import (
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/names"
)

// takesProfiles reports whether a machine is one that Grigri has LXD make.
func (v ModelView) takesProfiles(machine Machine) bool {
	if machine.Host() != "" {
		return names.NewMachineTag(machine.ID).ContainerType() == cloud.LXD
	}
	return !machine.Enrolled && v.cloudType() == "lxd"
}

func (v ModelView) hasProfile(charmURL string) bool {
	return !lookup[Charm](v.r, v.keys.charm(charmURL)).LXDProfile.IsZero()
}

// UsesProfiles reports whether any application's charm has an LXD profile.
func (v ModelView) UsesProfiles() bool {
	return slices.ContainsFunc(v.Applications(), func(a Application) bool {
		return slices.ContainsFunc(a.allReleases(), func(r Release) bool { return v.hasProfile(r.CharmURL) })
	})
}

// Profile returns what the charms on a machine ask of its container. Where two
// disagree, the later URL wins.
func (v ModelView) Profile(machine Machine) agentapi.MachineProfile {
	var wanted agentapi.MachineProfile
	if !v.takesProfiles(machine) {
		return wanted
	}
	for _, unit := range namesUnder(v.r, v.keys.hosted(machine.ID)) {
		if url := v.charmOf(unit); v.hasProfile(url) {
			wanted.Charms = append(wanted.Charms, url)
		}
	}
	slices.Sort(wanted.Charms)
	wanted.Charms = slices.Compact(wanted.Charms)
	wanted.Profile = cloud.Profile{Config: map[string]string{}, Devices: map[string]map[string]string{}}
	for _, url := range wanted.Charms {
		own := lookup[Charm](v.r, v.keys.charm(url)).LXDProfile
		maps.Copy(wanted.Profile.Config, own.Config)
		maps.Copy(wanted.Profile.Devices, own.Devices)
	}
	return wanted
}

// awaitsProfile reports whether a machine's container still lacks a charm's profile.
func (v ModelView) awaitsProfile(machine Machine, charmURL string) bool {
	return v.hasProfile(charmURL) && v.takesProfiles(machine) && !slices.Contains(machine.Profiled, charmURL)
}

// SetProfiled records the charms whose profiles a machine's container has.
func (m *ModelState) SetProfiled(ctx context.Context, id string, charms []string) error {
	err := m.editMachine(ctx, id, func(_ modelTxn, machine *Machine) error {
		if len(charms) > batchSize {
			return refuse(errors.QuotaLimitExceeded, "it may have at most %d", batchSize)
		}
		machine.Profiled = charms
		return nil
	})
	return errors.Annotatef(err, "cannot record the LXD profiles of machine %s", id)
}
