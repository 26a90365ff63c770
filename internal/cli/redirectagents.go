package cli

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/provider/providers"
	"github.com/grigri-dev/grigri/internal/redirect"
	"github.com/grigri-dev/grigri/internal/sshclient"
	"github.com/grigri-dev/grigri/internal/status"
)

// redirectPatience is how long one machine may hold up the next.
const redirectPatience = 2 * time.Minute

func redirectAgentsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "redirect-agents",
		Short: "Tell the agents that have lost their controller where it is",
		Long: `Tell the agents that have lost their controller where it is.

Instances are reached through their cloud, and enrolled hosts over SSH as the
user ubuntu. restore-backup does this by itself: run it for the machines that
were out of reach then. It restarts nothing, and can be repeated.`,
		Example: `  grigri redirect-agents
  grigri redirect-agents -c prod --backup prod.tar.gz`,
		Args: positional(),
	}
	name := controllerFlag(cmd)
	archive := cmd.Flags().String("backup", "", "A backup `file`, whose SSH key every machine accepts")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *archive == "" {
			return inv.redirectAgents(cmd.Context(), *name, "")
		}
		header, err := inv.readBackup(*archive)
		if err != nil {
			return errors.Annotatef(err, "cannot use %s", *archive)
		}
		return inv.redirectAgents(cmd.Context(), *name, header.Keys.SystemIdentity)
	}
	return cmd
}

// redirection is one round of the machines of all a controller's models.
type redirection struct {
	inv       *invocation
	addresses []string
	// sshOptions come before the host.
	sshOptions []string
	// settled has the instances that need no more, by id.
	settled  map[string]bool
	told     int
	failures []string
}

// redirectAgents takes, if there is one, a private SSH key to try beside the client's.
func (inv *invocation) redirectAgents(ctx context.Context, controllerName, identity string) error {
	r := &redirection{inv: inv, settled: map[string]bool{}, sshOptions: []string{"-n", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10"}}
	if identity != "" {
		key, err := os.CreateTemp("", "grigri-identity-")
		if err == nil {
			defer os.Remove(key.Name())
			defer key.Close()
			_, err = key.WriteString(identity)
		}
		if err != nil {
			return errors.Annotate(err, "cannot write the controller's SSH key")
		}
		r.sshOptions = append(r.sshOptions, "-o", "IdentityFile="+sshPath(key.Name()))
	}
	if err := inv.withController(ctx, controllerName, func(conn controllerSession) error { return r.run(ctx, conn) }); err != nil {
		return err
	}
	inv.infof("Machines told that the controller is at %s: %d", strings.Join(r.addresses, ", "), r.told)
	if len(r.failures) == 0 {
		return nil
	}
	return errors.Errorf("cannot reach every machine:\n  %s\nRun \"grigri redirect-agents\" when they are up, or as root on each: echo %s > %s",
		strings.Join(r.failures, "\n  "), sshclient.Quote(strings.Join(r.addresses, " ")), redirect.Path(agent.PathsUnder("/").DataDir))
}

func (r *redirection) run(ctx context.Context, conn controllerSession) error {
	if err := conn.controller.CheckGrigri("redirect the agents of"); err != nil {
		return err
	}
	for _, server := range slices.Concat(conn.LoginResult().Servers...) {
		r.addresses = append(r.addresses, net.JoinHostPort(server.Value, strconv.Itoa(server.Port)))
	}
	models, err := conn.Models(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot list models")
	}
	var survivors []provider.Survivor
	place := conn.controller.Cloud
	p, _ := providers.ForType(place.Type)
	rebuilder, ok := p.(provider.Rebuilder)
	if ok && place.Endpoint != "" {
		if survivors, err = rebuilder.Survivors(ctx, place, conn.controller.UUID); err != nil {
			return errors.Annotate(err, "cannot list the controller's instances")
		}
	}
	// The cloud also has the instances that the controller knows nothing of.
	for _, s := range survivors {
		if id := provider.InstanceID(s.ModelUUID, s.MachineID); !s.Controller {
			r.tell(ctx, "instance "+id, func(ctx context.Context) error { return rebuilder.Redirect(ctx, place, s, r.addresses) })
			r.settled[id] = true
		}
	}
	for _, model := range models {
		ref := modelRef{controller: conn.controller, name: qualifiedName(model.ModelDescription), uuid: model.UUID}
		if err := r.overSSH(ctx, ref); err != nil {
			r.failures = append(r.failures, fmt.Sprintf("model %s: %v", ref.name, err))
		}
	}
	return ctx.Err()
}

// overSSH tells the model's other machines, if their agents are not connected.
func (r *redirection) overSSH(ctx context.Context, ref modelRef) error {
	conn, err := r.inv.dial(ctx, ref.controller, ref.uuid)
	if err != nil {
		return err
	}
	defer conn.Close()
	full, err := conn.Status(ctx)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(full.Machines)) {
		if machine := full.Machines[id]; r.settled[machine.InstanceID] || !hasLostAgent(machine) {
			continue
		}
		r.tell(ctx, fmt.Sprintf("machine %s of %s", id, ref.name), func(ctx context.Context) error {
			session := sshSession{inv: r.inv, model: modelConn{conn, ref}}
			address, err := session.locate(ctx, sshTarget{defaultSSHUser, id})
			if err != nil {
				return err
			}
			command := "sudo -n sh -c " + sshclient.Quote(redirect.Script(r.addresses))
			return session.run(ctx, "ssh", append(slices.Clone(r.sshOptions), defaultSSHUser+"@"+address, command))
		})
	}
	return nil
}

// hasLostAgent covers the machine's containers, and leaves out a machine that is being removed.
func hasLostAgent(machine params.MachineStatus) bool {
	lost := machine.AgentStatus.Status == string(status.Down) || slices.ContainsFunc(slices.Collect(maps.Values(machine.Containers)), hasLostAgent)
	return lost && machine.AgentStatus.Life == ""
}

func (r *redirection) tell(ctx context.Context, whom string, deliver func(context.Context) error) {
	r.inv.doing("Telling %s where the controller is", whom)
	ctx, cancel := context.WithTimeout(ctx, redirectPatience)
	defer cancel()
	if err := deliver(ctx); err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		r.failures = append(r.failures, whom+": "+cause)
	} else {
		r.told++
	}
}
