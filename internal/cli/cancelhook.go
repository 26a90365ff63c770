package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/status"
)

func cancelHookCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel-hook UNIT...",
		Short: "End a running hook with all of its processes",
		Long: `End a running hook with all of its processes.

Its process group gets SIGTERM, and SIGKILL two seconds later. The hook counts
as failed, and the machine lock is free for other units. It is not retried
automatically: use "resolved" to run it again, or "resolved --no-retry" to go
on without it. The command returns once the hook has ended.`,
		Example: `  grigri cancel-hook db/0`,
		Args:    positional("unit+"),
	}
	return inv.onModel(cmd, func(units []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			var failures []error
			for _, unit := range units {
				failures = append(failures, inv.cancelHook(ctx, model, unit))
			}
			return errors.Join(failures...)
		}, unitKind.check(units...)
	})
}

func (inv *invocation) cancelHook(ctx context.Context, model modelConn, name string) error {
	hook, err := model.CancelHook(ctx, unitKind.tag(name).String())
	for delay := firstPoll; err == nil; delay = min(delay*5/4, slowestPoll) {
		var full params.FullStatus
		if full, err = model.Status(ctx, name); err != nil {
			break
		}
		switch unit := findUnit(full, name); {
		case unit.WorkloadStatus.Status == string(status.Error):
			inv.infof("The %s hook of %s has ended, and counts as failed. Run it again with \"%s\", or add --no-retry to skip it.",
				hook, name, inv.aimAt(ctx, model.ref)("grigri resolved "+name))
			return nil
		case unit.AgentStatus.Data[status.KeyHook] != hook:
			inv.infof("%s is no longer running its %s hook.", name, hook)
			return nil
		}
		inv.doing("Waiting for the %s hook of %s to end", hook, name)
		err = inv.pause(ctx, delay)
	}
	return err
}

// findUnit returns a principal or a subordinate, or else the zero status.
func findUnit(full params.FullStatus, name string) params.UnitStatus {
	for _, application := range full.Applications {
		for principal, unit := range application.Units {
			if subordinate, ok := unit.Subordinates[name]; ok {
				return subordinate
			} else if principal == name {
				return unit
			}
		}
	}
	return params.UnitStatus{}
}
