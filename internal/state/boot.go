package state

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// bootDeadline is the kind of Cleanup that gives up on a silent machine.
const bootDeadline = "boot-deadline"

// boot follows a machine from when it has credentials until its agent first reports.
type boot struct {
	// Host is the token of the first host that reported. No other may.
	Host     string `json:"host,omitempty"`
	Hostname string `json:"hostname,omitempty"`
	// Step is the last that the installer began.
	Step   string `json:"step,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

func (k modelKeys) boot(id string) string { return k.root() + "boots/" + id }

// BootFailed reports whether a machine's agent could not be installed, or was
// not heard from in time. Its instance's status then says why.
func (v ModelView) BootFailed(id string) bool { return lookup[boot](v.r, v.keys.boot(id)).Failed }

// BootReport is what a machine's installer says as each step begins, and if one fails.
type BootReport struct {
	// Host is a random token, the same in all of one host's reports.
	Host     string
	Hostname string
	Base     string
	Hardware string
	// Step completes "cannot ...", as "download the agent" does.
	Step string
	// Failure is empty unless the step failed.
	Failure string
}

// ReportBoot shows an installer's progress in its machine's status. The first
// report makes an enrolled machine's host its instance.
func (m *ModelState) ReportBoot(ctx context.Context, id string, report BootReport) error {
	return m.editMachine(ctx, id, func(t modelTxn, machine *Machine) error {
		b, booting := store.Get[boot](t.r, t.keys.boot(id))
		switch {
		case machine.Life != life.Alive:
			return refuse(ErrNotAlive, "machine %s is being removed", id)
		case report.Host == "" || report.Step == "":
			return refuse(errors.NotValid, "a report needs a host and a step")
		case !booting:
			return refuse(errors.AlreadyExists, "machine %s already has an agent", id)
		case b.Host != "" && b.Host != report.Host:
			return refuse(errors.AlreadyExists, "machine %s has been taken by the host %q; each host needs user-data of its own", id, b.Hostname)
		}
		if machine.Enrolled && !machine.Provisioned() {
			t.unschedule(credentialExpiry, id)
			t.extendCredentials(id)
			err := t.setInstance(machine, cloud.Instance{ID: "manual:" + report.Hostname, MachineID: id, Base: report.Base, Hardware: report.Hardware})
			if err != nil {
				return err
			}
		}
		t.resumeBoot(*machine, "installing the agent: "+report.Step)
		b.Host, b.Hostname, b.Step, b.Failed = report.Host, report.Hostname, report.Step, false
		t.tx.Put(t.keys.boot(id), b)
		t.awaitBoot(id)
		if report.Failure != "" {
			t.failBoot(id, fmt.Sprintf("cannot %s: %s", report.Step, report.Failure))
		}
		return nil
	})
}

// resumeBoot gives a machine that has not started a message, in place of any failure.
func (t modelTxn) resumeBoot(machine Machine, message string) {
	current := t.MachineStatus(machine.ID)
	current.Agent = status.Info{Status: status.Pending, Message: message, Since: t.now}
	if t.BootFailed(machine.ID) && machine.Provisioned() {
		current.Instance = status.Info{Status: status.Running, Message: "Running", Since: t.now}
	}
	t.putMachineStatus(machine.ID, current)
}

// awaitBoot starts the wait for a booting machine's next word.
func (t modelTxn) awaitBoot(id string) {
	if b, booting := store.Get[boot](t.r, t.keys.boot(id)); booting && !b.Failed {
		t.unschedule(bootDeadline, id)
		t.schedule(bootDeadline, id, t.Config().BootTimeout())
	}
}

func (t modelTxn) failBoot(id, why string) {
	b := lookup[boot](t.r, t.keys.boot(id))
	b.Failed = true
	t.tx.Put(t.keys.boot(id), b)
	t.unschedule(bootDeadline, id)
	current := t.MachineStatus(id)
	current.Agent = status.Info{Status: status.Pending, Since: t.now}
	current.Instance = status.Info{Status: status.ProvisioningError, Message: why, Since: t.now}
	t.putMachineStatus(id, current)
}

func (t modelTxn) missBootDeadline(id string) {
	b, booting := store.Get[boot](t.r, t.keys.boot(id))
	if !booting {
		return
	}
	silence := "the instance has not reported; check that it runs cloud-init and can reach the controller"
	if b.Step != "" {
		silence = fmt.Sprintf("nothing has been heard since the step %q began", b.Step)
	}
	t.failBoot(id, fmt.Sprintf("no agent after the boot-timeout of %v: %s", t.Config().BootTimeout(), silence))
}

// endBoot forgets a machine's installation, and any failure that it has outlived.
func (t modelTxn) endBoot(id string, current *MachineStatus) {
	if t.BootFailed(id) {
		current.Instance = status.Info{Status: status.Running, Message: "Running", Since: t.now}
	}
	t.forgetBoot(id)
}

func (t modelTxn) forgetBoot(id string) {
	t.tx.Delete(t.keys.boot(id))
	t.unschedule(bootDeadline, id)
	t.unschedule(credentialExpiry, id)
}

// RetryProvisioning has the provisioner try a failed machine again at once, on
// a new instance. An enrolled machine waits again for a host to run its installer.
func (m *ModelState) RetryProvisioning(ctx context.Context, id string) error {
	err := m.editMachine(ctx, id, func(t modelTxn, machine *Machine) error {
		current := t.MachineStatus(id)
		switch {
		case machine.Life != life.Alive:
			return refuse(ErrNotAlive, "it is being removed")
		case current.Agent.Status != status.Pending:
			return refuse(errors.NotValid, "its agent has already started")
		case current.Instance.Status != status.ProvisioningError:
			return refuse(errors.NotValid, "it has not failed: %s", cmp.Or(current.Agent.Message, current.Instance.Message, "it is pending"))
		case machine.Enrolled:
			return t.awaitHostAgain(machine)
		}
		t.forgetBoot(id)
		t.tx.Delete(t.keys.credentials(names.NewMachineTag(id).String()))
		machine.Retries++
		t.detachInstance(machine, "starting again")
		return nil
	})
	return errors.Annotatef(err, "cannot retry the provisioning of machine %s", id)
}

// detachInstance makes a machine as it was before it had an instance.
func (t modelTxn) detachInstance(machine *Machine, message string) {
	machine.Instance, machine.Hostname, machine.AgentAddresses = cloud.Instance{}, "", nil
	t.putMachineStatus(machine.ID, MachineStatus{
		Agent:    status.Info{Status: status.Pending, Since: t.now},
		Instance: status.Info{Status: status.Pending, Message: message, Since: t.now},
	})
}

// extendCredentials gives a host that reported just in time long enough to finish.
func (t modelTxn) extendCredentials(id string) {
	key := t.keys.credentials(names.NewMachineTag(id).String())
	creds := lookup[credentials](t.r, key)
	if least := t.now.Add(time.Hour); !creds.Expires.IsZero() && creds.Expires.Before(least) {
		creds.Expires = least
		t.tx.Put(key, creds)
	}
}
