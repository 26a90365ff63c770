package state

import (
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

const enrolCommand = `"grigri add-machine ssh:USER@HOST"`

// startsMachines reports whether the cloud can give a new machine an instance.
func (v ModelView) startsMachines() bool {
	return v.Cloud().Type != cloud.Manual
}

func errStartsNoMachines() error {
	return refuse(errors.NotSupported, "the manual cloud starts none\n"+
		`Enrol a host with %s, or boot one with the output of "grigri add-machine --cloud-init".`, enrolCommand)
}

// EnrolMachine adds a machine for a host that exists, if the controller has an
// agent for it. The host's installer comes from PrepareInstaller.
func (m *ModelState) EnrolMachine(ctx context.Context, args MachineArgs, host cloud.Instance) (Machine, error) {
	machine, err := change(ctx, m, func(t modelTxn) (Machine, error) {
		if err := t.checkModelAlive(); err != nil {
			return Machine{}, err
		}
		if err := args.Constraints.Validate(); err != nil {
			return Machine{}, err
		}
		if err := t.checkAgentFor(host); err != nil {
			return Machine{}, err
		}
		base, err := t.chooseBase(args.Base, nil)
		if err != nil {
			return Machine{}, err
		}
		machine := t.addMachine(base, args.Constraints)
		machine.Enrolled, host.MachineID = true, machine.ID
		t.tx.Put(t.keys.boot(machine.ID), boot{})
		if err := t.setInstance(&machine, host); err != nil {
			return Machine{}, err
		}
		t.tx.Put(t.keys.machine(machine.ID), machine)
		return machine, nil
	})
	return machine, errors.Annotate(err, "cannot add a machine")
}

func (v ModelView) checkAgentFor(host cloud.Instance) error {
	arch := host.Specs().Arch
	if arch == nil {
		return refuse(errors.NotValid, "the host's architecture is not given")
	}
	var have []string
	for _, archive := range v.AgentBinaries(v.Model().AgentVersion) {
		have = append(have, archive.Version.Arch)
	}
	if slices.Contains(have, *arch) {
		return nil
	}
	return refuse(errors.NotSupported, "the host is %s, and the controller has no agent for that (it has [%s])\n"+
		"A controller has those of the client that bootstrapped it; Grigri's packages have amd64 and arm64.", *arch, strings.Join(have, " "))
}

// PrepareInstaller gives a machine from EnrolMachine the credentials that its
// installer will hold. It never shuts out an agent that has started.
func (m *ModelState) PrepareInstaller(ctx context.Context, id, secret, nonce string) (agentapi.ProvisioningInfo, error) {
	info, err := change(ctx, m, func(t modelTxn) (agentapi.ProvisioningInfo, error) {
		machine, err := t.Machine(id)
		switch {
		case err != nil:
		case machine.Life != life.Alive:
			err = refuse(ErrNotAlive, "it is being removed")
		case !machine.Enrolled || store.Has(t.r, t.keys.reservation(id)):
			err = refuse(errors.NotValid, "it was not added as an existing host")
		case !store.Has(t.r, t.keys.boot(id)):
			err = refuse(errors.AlreadyExists, "it already has an agent")
		case nonce == "":
			err = refuse(errors.NotValid, "it needs a nonce")
		default:
			t.tx.Put(t.keys.boot(id), boot{Failed: t.BootFailed(id)})
			err = t.setCredentials(names.NewMachineTag(id), secret, nonce)
		}
		if err != nil {
			return agentapi.ProvisioningInfo{}, err
		}
		return t.ProvisioningInfo(id)
	})
	return info, errors.Annotatef(err, "cannot make the installer of machine %s", id)
}
