package cli

import (
	"context"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/status"
)

func pauseCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause UNIT...",
		Short: "Keep units from running hooks",
		Long: `Keep units from running hooks, until "resume".

A hook that is running finishes, and the command returns once it has. The
workload is not touched, actions and "exec" still run, and a leader stays the
leader. The removal of a paused unit waits for "resume", unless it is forced.`,
		Example: `  grigri pause db/0 db/1`,
		Args:    positional("unit+"),
	}
	noWait := cmd.Flags().Bool("no-wait", false, "Return while a hook may still be running")
	return inv.onModel(cmd, func(units []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			if err := model.PauseHooks(ctx, units...); err != nil || *noWait {
				return err
			}
			for _, name := range units {
				if err := inv.awaitPause(ctx, model, name); err != nil {
					return errors.Annotatef(err, "cannot wait for the pause of %s, which stands", name)
				}
			}
			return nil
		}, unitKind.check(units...)
	})
}

func (inv *invocation) awaitPause(ctx context.Context, model modelConn, name string) error {
	return inv.pollStatus(ctx, model, name, func(full params.FullStatus) bool {
		switch agent := findUnit(full, name).AgentStatus; {
		case agent.Status == string(status.Lost) || agent.Status == string(status.Allocating) || agent.Status == string(status.Failed):
			inv.infof("%s will run no hook when its agent, which is %s, starts.", name, agent.Status)
		case agent.Data[status.KeyPaused] != nil:
			inv.infof("%s is paused. Undo that with \"%s\".", name, inv.aimAt(ctx, model.ref)("grigri resume "+name))
		case agent.Data[status.KeyPausedBy] == nil:
			inv.warnf("%s has been resumed or removed meanwhile", name)
		default:
			inv.doing("Waiting for %s to come to rest%s", name, busyWith(agent))
			return false
		}
		return true
	})
}

// busyWith is the end of a line of progress about an agent.
func busyWith(agent params.DetailedStatus) string {
	if agent.Status != string(status.Executing) && agent.Status != string(status.Lost) {
		return ""
	}
	return ": " + agent.Info
}

// pollStatus reads the status of what a pattern matches until done accepts it.
func (inv *invocation) pollStatus(ctx context.Context, model modelConn, pattern string, done func(params.FullStatus) bool) error {
	for delay := firstPoll; ; delay = min(delay*5/4, slowestPoll) {
		full, err := model.Status(ctx, pattern)
		if err != nil || done(full) {
			return err
		}
		if err := inv.pause(ctx, delay); err != nil {
			return err
		}
	}
}

func resumeCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume UNIT...",
		Short: "Let paused units run hooks again",
		Long: `Let paused units run hooks again.

Each runs the hooks that tell its charm what has changed since it was paused.`,
		Example: `  grigri resume db/0 db/1`,
		Args:    positional("unit+"),
	}
	return inv.onModel(cmd, func(units []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error { return model.ResumeHooks(ctx, units...) }, unitKind.check(units...)
	})
}
