package cli

import (
	"bytes"
	"context"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/provider/local"
	"github.com/grigri-dev/grigri/internal/provider/lxd"
	"github.com/grigri-dev/grigri/internal/reissue"
	"github.com/grigri-dev/grigri/internal/sshclient"
	"github.com/grigri-dev/grigri/names"
)

// reissuePatience is how long an agent has to come back with its new credentials.
const reissuePatience = 3 * time.Minute

// reissuing replaces one agent's credentials.
type reissuing struct {
	*invocation
	agent names.Tag
	// host is how the operator says that the machine is reached, or nil.
	host   *sshclient.Target
	byHand bool
}

func reissueCredentialsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reissue-credentials MACHINE|UNIT [ssh:USER@HOST]",
		Short: "Replace an agent's credentials, and bring it back if it is refused",
		Long: `Replace an agent's credentials, and bring it back if it is refused.

A unit gets its new password from its machine's agent. A machine's is written
to it from here: directly on the local cloud, through LXD's socket on lxd, and
otherwise as "grigri ssh" would, or by the SSH login that you name. Only then
are the old credentials revoked. The command returns once the agent is back.`,
		Example: `  grigri reissue-credentials 3
  grigri reissue-credentials 3 ssh:root@db1.example
  grigri reissue-credentials 0 -m controller`,
		Args: positional("machine or unit", "host?"),
	}
	byHand := cmd.Flags().Bool("print", false, "Revoke at once, and print a script to run as root on the machine within a day")
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		r := reissuing{invocation: inv, byHand: *byHand}
		switch {
		case names.IsValidMachine(args[0]):
			r.agent = names.NewMachineTag(args[0])
		case !names.IsValidUnit(args[0]):
			return nil, usageErrorf("%q is not a machine or a unit: want one such as 0 or web/0", args[0])
		case len(args) > 1 || r.byHand:
			return nil, usageErrorf("cannot use a host or --print for a unit: its machine's agent delivers its credentials")
		default:
			r.agent = names.NewUnitTag(args[0])
		}
		if len(args) > 1 {
			login, isSSH := strings.CutPrefix(args[1], sshPrefix)
			if !isSSH || r.byHand {
				return nil, usageErrorf("cannot use %q: want either ssh:USER@HOST or --print", args[1])
			}
			target, err := sshclient.ParseTarget(login)
			if err != nil {
				return nil, usageError(err)
			}
			r.host = &target
		}
		return func(ctx context.Context, model modelConn) error {
			return errors.Annotatef(r.run(ctx, model), "cannot reissue the credentials of %s", names.ReadableString(r.agent))
		}, nil
	})
}

func (r reissuing) run(ctx context.Context, model modelConn) error {
	standing, err := model.DescribeAgent(ctx, r.agent.String())
	if err != nil {
		return err
	}
	var offer reissue.Offer
	if _, isMachine := r.agent.(names.MachineTag); isMachine {
		offer = reissue.Offer{Password: password.Random(), Nonce: "reissued:" + uuid.NewString()}
		// Delivery comes first, so that its failure locks nobody out.
		if err := r.deliver(ctx, model, standing, offer); err != nil {
			return err
		}
	}
	if err := model.ReissueCredentials(ctx, params.ReissueArgs{Tag: r.agent.String(), Password: offer.Password, Nonce: offer.Nonce}); err != nil {
		return err
	}
	if r.byHand {
		r.infof("Run this as root on machine %s within a day. It holds a password.", r.agent.Id())
		return r.print(r.script(model, offer))
	}
	return r.awaitAgent(ctx, model)
}

func (r reissuing) agentDir() string { return agent.Dir(agent.PathsUnder("/").DataDir, r.agent) }

func (r reissuing) script(model modelConn, offer reissue.Offer) string {
	return offer.Script(r.agentDir(), model.ref.uuid, sshclient.Quote)
}

func (r reissuing) deliver(ctx context.Context, model modelConn, standing params.AgentStanding, offer reissue.Offer) (err error) {
	r.doing("Delivering new credentials to machine %s", r.agent.Id())
	switch place := model.ref.controller.Cloud; {
	case standing.Provider == local.Type:
		if r.byHand || r.host != nil || place.Endpoint == "" {
			return errors.New("a machine of the local cloud is a directory\nRun this as the user who bootstrapped it, with no host and no --print.")
		}
		dir, err := local.AgentDir(place, model.ref.uuid, r.agent.Id())
		if err != nil {
			return err
		}
		return offer.Write(dir)
	case r.byHand:
	case r.host != nil:
		err = runOnHost(ctx, *r.host, r.script(model, offer))
	case standing.Provider == lxd.Type && place.Type == lxd.Type && place.Endpoint != "":
		err = lxdclient.New(place.Endpoint).PushFile(ctx, standing.InstanceID, reissue.Path(r.agentDir()), 0o600, bytes.NewReader(offer.Content()))
	default:
		session := sshSession{inv: r.invocation, model: model, input: strings.NewReader(r.script(model, offer))}
		var address string
		if address, err = session.locate(ctx, sshTarget{defaultSSHUser, r.agent.Id()}); err == nil {
			err = errors.Annotate(session.run(ctx, "ssh", []string{"-T", defaultSSHUser + "@" + address, "sudo -n sh"}), "ssh failed")
		}
	}
	if err != nil {
		return errors.Errorf("%v\nThe old credentials stand. Name a login that reaches the machine, as ssh:USER@HOST, or deliver them yourself with --print.", err)
	}
	return nil
}

func runOnHost(ctx context.Context, target sshclient.Target, script string) error {
	client, err := sshclient.Dial(ctx, target, "")
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Run(ctx, script, func(string) bool { return false })
	return err
}

func (r reissuing) awaitAgent(ctx context.Context, model modelConn) error {
	r.doing("Waiting for the agent of %s to log in", names.ReadableString(r.agent))
	deadline := r.Clock.Now().Add(reissuePatience)
	for delay := firstPoll; r.Clock.Now().Before(deadline); delay = min(delay*5/4, slowestPoll) {
		standing, err := model.DescribeAgent(ctx, r.agent.String())
		if err != nil {
			return errors.Annotate(err, "they are replaced, but the wait for the agent failed")
		}
		if standing.Settled {
			r.infof("The agent of %s has new credentials, and is connected.", names.ReadableString(r.agent))
			return nil
		}
		if err := r.pause(ctx, delay); err != nil {
			return err
		}
	}
	return errors.Errorf("its agent has not logged in after %v\nIt takes the new ones when it next tries, within a day. See \"%s\".",
		reissuePatience, r.aimAt(ctx, model.ref)("grigri why "+r.agent.Id()))
}
