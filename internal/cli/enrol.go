package cli

import (
	"context"
	stderrors "errors"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider/manual"
	"github.com/grigri-dev/grigri/internal/sshclient"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

const (
	sshPrefix = "ssh:"
	// enrolPatience is how long an installed agent has to start, and each part of a failed enrolment to go.
	enrolPatience = 2 * time.Minute
)

// enrolFlags are those of add-machine that are for a host that exists.
type enrolFlags struct {
	privateKey, publicKey *string
	addresses             *addressFlags
}

func addEnrolFlags(cmd *cobra.Command) enrolFlags {
	return enrolFlags{
		privateKey: cmd.Flags().String("private-key", "", "With ssh:, the `file` of a key to log in with"),
		publicKey:  cmd.Flags().String("public-key", "", "With ssh:, the `file` of a key to let in as the user ubuntu"),
		addresses:  addAddressFlags(cmd),
	}
}

// refuse is for a machine that is not enrolled over SSH.
func (f enrolFlags) refuse(hostExists bool) error {
	switch {
	case *f.privateKey != "" || *f.publicKey != "":
		return usageErrorf("cannot use --private-key or --public-key without ssh:USER@HOST")
	case f.addresses.any() && !hostExists:
		return usageErrorf("cannot give an address without ssh:USER@HOST or --cloud-init\n" +
			`Add the machine, and then use "grigri set-machine-address".`)
	}
	return nil
}

// enrolment makes a host a machine of a model, over SSH.
type enrolment struct {
	*invocation
	enrolFlags
	target      sshclient.Target
	base        charm.Base
	constraints constraints.Value
	// authorize is the public key's line, or empty.
	authorize string
}

func (inv *invocation) prepareEnrolment(placement string, flags enrolFlags, base charm.Base, cons constraints.Value) (modelAction, error) {
	target, err := sshclient.ParseTarget(strings.TrimPrefix(placement, sshPrefix))
	if err != nil {
		return nil, usageError(err)
	}
	e := enrolment{invocation: inv, enrolFlags: flags, target: target, base: base, constraints: cons}
	if *flags.publicKey != "" {
		if e.authorize, err = readPublicKey(*flags.publicKey); err != nil {
			return nil, errors.Annotatef(err, "cannot read a public key from %s", *flags.publicKey)
		}
	}
	return func(ctx context.Context, model modelConn) error {
		return errors.Annotatef(e.run(ctx, model), "cannot enrol %s", target.Host)
	}, nil
}

func readPublicKey(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	key, comment, _, _, err := ssh.ParseAuthorizedKey(data)
	if err != nil {
		return "", errors.New(`want a line such as "ssh-ed25519 AAAA... me@example"`)
	}
	return strings.TrimSpace(strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))) + " " + comment), nil
}

func (e enrolment) run(ctx context.Context, model modelConn) error {
	nonce := "manual:" + uuid.NewString()
	e.doing("Checking %s", e.target)
	host, err := manual.Connect(ctx, e.target, *e.privateKey, nonce)
	if err != nil {
		return err
	}
	defer host.Close()
	instance, err := host.Inspect(ctx, e.base.String(), e.constraints)
	if err != nil {
		return err
	}
	id, err := e.record(ctx, model, instance, nonce)
	if err != nil {
		return err
	}
	if err := e.install(ctx, model, host, id, nonce); err != nil {
		e.doing("Undoing the enrolment of %s", e.target.Host)
		ctx = context.WithoutCancel(ctx)
		return stderrors.Join(err, e.forget(ctx, model.ref, id), e.clean(ctx, host))
	}
	e.infof("created machine %s", id)
	return nil
}

func (e enrolment) record(ctx context.Context, model modelConn, instance cloud.Instance, nonce string) (id string, _ error) {
	base, err := charm.ParseBase(instance.Base)
	if err != nil {
		return "", err
	}
	specs := instance.Specs()
	machine := params.AddMachineParams{
		Base: new(params.Base(base)), Constraints: e.constraints, Jobs: []string{params.JobHostUnits},
		InstanceID: instance.ID, Nonce: nonce,
		Hardware: params.HardwareCharacteristics{Arch: specs.Arch, CPUCores: specs.CPUCores, Mem: specs.Mem},
	}
	for _, address := range instance.Addresses {
		machine.Addresses = append(machine.Addresses, params.Address{Value: address.Value, Scope: address.Scope})
	}
	// Were this interrupted, there could be a record whose id nobody knows.
	results, err := model.AddMachines(context.WithoutCancel(ctx), machine)
	if err != nil {
		return "", err
	} else if results[0].Error != nil {
		return "", results[0].Error
	}
	return results[0].Machine, nil
}

func (e enrolment) install(ctx context.Context, model modelConn, host *manual.Host, id, nonce string) error {
	if err := e.addresses.giveTo(ctx, model, id); err != nil {
		return err
	}
	script, err := model.ProvisioningScript(ctx, params.ProvisioningScriptParams{MachineID: id, Nonce: nonce})
	if err != nil {
		return err
	}
	host.Progress = func(step string) { e.doing("%s", step) }
	if err := host.Run(ctx, script); err != nil {
		if strings.HasPrefix(err.Error(), "cannot join the controller") {
			return errors.Errorf("%v\nThe host must reach the controller's API. If that is behind NAT, use "+
				`"grigri set-machine-address 0 -m controller --public-address ADDRESS".`, err)
		}
		return err
	}
	e.doing("Waiting for the agent of machine %s to start", id)
	if err := e.awaitMachine(ctx, model, id, "its agent did not start", func(machine params.MachineStatus, _ bool) bool {
		return machine.AgentStatus.Status == string(status.Started)
	}); errors.Is(err, errors.Timeout) {
		return errors.Errorf("%v%s", err, host.LastLogLines(ctx))
	} else if err != nil || e.authorize == "" {
		return err
	}
	return host.Authorize(ctx, e.authorize)
}

// forget removes the machine's record. It dials afresh, since a lost connection may be what failed.
func (e enrolment) forget(ctx context.Context, ref modelRef, id string) error {
	conn, err := e.dial(ctx, ref.controller, ref.uuid)
	if err == nil {
		defer conn.Close()
		e.doing("Waiting for machine %s to be removed", id)
		_, err = conn.DestroyMachines(ctx, params.DestroyMachinesParams{
			MachineTags: []string{names.NewMachineTag(id).String()}, Force: true, MaxWait: new(time.Duration),
		})
	}
	if err == nil {
		err = e.awaitMachine(ctx, modelConn{conn, ref}, id, "it did not go", func(_ params.MachineStatus, exists bool) bool { return !exists })
	}
	if err != nil {
		return errors.Errorf("cannot remove machine %s: %v\nRemove it with \"grigri remove-machine %[1]s --force\".", id, err)
	}
	return nil
}

func (e enrolment) clean(ctx context.Context, host *manual.Host) error {
	ctx, cancel := context.WithTimeoutCause(ctx, enrolPatience, errors.Errorf("it was not done within %v", enrolPatience))
	defer cancel()
	e.doing("Cleaning %s", e.target.Host)
	return host.Uninstall(ctx)
}

func (e enrolment) awaitMachine(ctx context.Context, model modelConn, id, failure string, done func(_ params.MachineStatus, exists bool) bool) error {
	deadline := e.Clock.Now().Add(enrolPatience)
	for delay := firstPoll; e.Clock.Now().Before(deadline); delay = min(delay*5/4, slowestPoll) {
		full, err := model.Status(ctx, id)
		if machine, exists := full.Machines[id]; err != nil || done(machine, exists) {
			return err
		}
		if err := e.pause(ctx, delay); err != nil {
			return err
		}
	}
	return errors.NewTimeout(nil, failure+" within "+enrolPatience.String())
}
