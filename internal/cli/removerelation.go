package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
)

func removeRelationCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-relation (APPLICATION[:ENDPOINT] APPLICATION[:ENDPOINT] | ID)",
		Short: "Remove a relation",
		Example: `  grigri remove-relation web db
  grigri remove-relation 4 --force`,
		Args: positional("relation", "second application?"),
	}
	force := addForceFlags(cmd, "Remove the relation even if its hooks fail")
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		request := params.DestroyRelation{Force: force.force, MaxWait: force.maxWait(0)}
		subject := strings.Join(args, " ")
		if len(args) == 2 {
			request.Endpoints = args
		} else if id, err := strconv.Atoi(args[0]); err == nil && id >= 0 {
			request.RelationID, subject = &id, "relation-"+strconv.Itoa(id)
		} else {
			return nil, usageErrorf("a relation must involve two applications, or be given by its id")
		}
		return func(ctx context.Context, model modelConn) error {
			err := model.DestroyRelation(ctx, request)
			if err == nil && !force.force {
				inv.reportHoldUps(ctx, model, subject)
			}
			return err
		}, cmp.Or(checkEndpoints(request.Endpoints), force.check())
	})
}
