package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
)

func transferLeadershipCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "transfer-leadership APPLICATION [UNIT]",
		Short: "Make another unit an application's leader",
		Long: `Make another unit an application's leader.

The leader hands over once it is between hooks, so there are never two. With no
unit named, one that is active is preferred. The command returns when the new
leader has the lease. After two minutes the transfer is called off.`,
		Example: `  grigri transfer-leadership db
  grigri transfer-leadership db db/2`,
		Args: positional("application", "unit?"),
	}
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		request := params.TransferLeadershipArgs{Application: args[0]}
		if len(args) > 1 {
			request.Unit = args[1]
		}
		return func(ctx context.Context, model modelConn) error {
			return inv.transferLeadership(ctx, model, request)
		}, cmp.Or(applicationKind.check(args[0]), unitKind.check(args[1:]...))
	})
}

func (inv *invocation) transferLeadership(ctx context.Context, model modelConn, request params.TransferLeadershipArgs) error {
	transfer, err := model.TransferLeadership(ctx, request)
	if err != nil {
		return err
	}
	limit := time.Duration(transfer.Seconds) * time.Second
	deadline := inv.Clock.Now().Add(limit)
	var leader string
	err = inv.pollStatus(ctx, model, request.Application, func(full params.FullStatus) bool {
		switch leader = leaderOf(full, request.Application); leader {
		case transfer.Unit:
			return true
		case "":
			inv.doing("Waiting for %s to take the leadership", transfer.Unit)
		default:
			inv.doing("Waiting for %s to hand over%s", leader, busyWith(findUnit(full, leader).AgentStatus))
		}
		return inv.Clock.Now().After(deadline)
	})
	switch {
	case err != nil:
		return errors.Annotate(err, "cannot wait for the transfer, which goes on")
	case leader != transfer.Unit:
		return errors.Errorf("cannot make %s the leader: %v passed, and %s leads\nSee why with \"%s\".",
			transfer.Unit, limit, cmp.Or(leader, "no unit"), inv.aimAt(ctx, model.ref)("grigri why "+request.Application))
	}
	inv.infof("%s is the leader.", leader)
	return nil
}

// leaderOf returns the name of an application's leader, or "".
func leaderOf(full params.FullStatus, application string) string {
	// A subordinate is listed under its principal.
	for _, shown := range full.Applications {
		if name := leaderAmong(shown.Units, application); name != "" {
			return name
		}
	}
	return ""
}
