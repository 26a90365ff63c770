package cli

import (
	"cmp"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/names"
)

func auditLogCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit-log",
		Short: "Show who changed what, as a superuser",
		Long: `Show who changed what, oldest first. Only a superuser may.

The log has the names among a request's arguments, and * for each other value.`,
		Example: `  grigri audit-log
  grigri audit-log --user bob -m prod --since 24h --format json`,
		Args: positional(),
	}
	controllerName := controllerFlag(cmd)
	model := cmd.Flags().StringP("model", "m", "", "Show only this `model`; name a destroyed one by its UUID")
	user := cmd.Flags().StringP("user", "u", "", "Show only this `user`")
	since := cmd.Flags().Duration("since", 0, "Show only what is this recent")
	limit := cmd.Flags().IntP("limit", "n", 100, "Show at most this many of the newest records")
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *limit < 1 || *limit > params.MaxAuditRecords {
			return usageErrorf("--limit must be from 1 to %d", params.MaxAuditRecords)
		} else if *since < 0 {
			return usageErrorf("--since must not be negative")
		}
		ctx := cmd.Context()
		query := params.AuditQuery{User: *user, ModelUUID: *model, Limit: *limit}
		if *since > 0 {
			query.Since = inv.Clock.Now().Add(-*since)
		}
		ofModel, _ := splitModel(*model)
		controller, err := inv.controller(ctx, cmp.Or(*controllerName, ofModel))
		if err != nil {
			return err
		}
		if *model != "" && !names.IsValidModel(*model) {
			ref, err := inv.modelOn(ctx, controller, *model)
			if err != nil {
				return err
			}
			query.ModelUUID = ref.uuid
		}
		conn, err := inv.dial(ctx, controller, "")
		if err != nil {
			return err
		}
		defer conn.Close()
		log, err := conn.AuditLog(ctx, query)
		if err != nil {
			return errors.Annotate(err, "cannot read the audit log")
		}
		for _, cause := range log.Missing {
			inv.warnf("some records are missing: %s", cause)
		}
		models, err := conn.Models(ctx)
		if err != nil {
			return errors.Annotate(err, "cannot list models")
		}
		return out.write(log.Records, func() string { return auditTable(log.Records, models) })
	}
	return cmd
}

func auditTable(records []params.AuditRecord, models []params.ModelSummary) string {
	const maxArgs = 120
	modelNames := map[string]string{}
	for _, model := range models {
		modelNames[model.UUID] = qualifiedName(model.ModelDescription)
	}
	table := terminal.Table{Header: []string{"Time", "User", "From", "Model", "Call", "Outcome", "Arguments"}}
	for _, r := range records {
		table.Add(r.Time.UTC().Format(time.RFC3339), r.User, r.Source, cmp.Or(modelNames[r.ModelUUID], r.ModelUUID, "-"),
			r.Call, cmp.Or(r.Outcome, "unfinished"), terminal.Cut(string(r.Args), maxArgs))
	}
	return table.String()
}
