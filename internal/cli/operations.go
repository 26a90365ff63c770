package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/names"
)

func operationsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "operations",
		Short: "List the latest runs of actions and commands",
		Example: `  grigri operations
  grigri operations --status pending,running --apps db`,
		Args: positional(),
	}
	var query params.OperationQueryArgs
	flags := cmd.Flags()
	flags.StringSliceVar(&query.Applications, "applications", nil, "Only those on units of these `applications`")
	flags.VarPF(flags.Lookup("applications").Value, "apps", "", "").Hidden = true
	flags.StringSliceVar(&query.Units, "units", nil, "Only those on these `units`")
	flags.StringSliceVar(&query.Machines, "machines", nil, "Only those on these `machines`")
	flags.StringSliceVar(&query.ActionNames, "actions", nil, "Only those of these `actions`")
	flags.StringSliceVar(&query.Status, "status", nil, "Only those with one of these `statuses`")
	flags.IntVar(&query.Limit, "limit", 50, "List at most this `number`")
	flags.IntVar(&query.Offset, "offset", 0, "Skip this `number` of the latest")
	out := inv.addTaskOutput(cmd, formatPlain, formatJSON, formatYAML)

	return inv.onModel(cmd, func([]string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			list, err := model.ListOperations(ctx, query)
			if err != nil {
				return err
			}
			if len(list.Results) == 0 {
				inv.infof("No matching operations.")
			} else if list.Truncated {
				defer inv.infof("There are older ones. List them with --offset %d.", query.Offset+len(list.Results))
			}
			views := map[string]operationView{}
			for _, operation := range list.Results {
				views[tagID(operation.OperationTag)] = out.operationView(operation)
			}
			return out.write(views, func() string { return out.operationTable(list.Results) })
		}, checkOperationQuery(query)
	})
}

func checkOperationQuery(query params.OperationQueryArgs) error {
	known := []string{"pending", "running", "completed", "failed", "cancelled", "aborting", "aborted", "error"}
	for _, status := range query.Status {
		if !slices.Contains(known, status) {
			return usageErrorf("%q is not a valid task status: want one of %s", status, strings.Join(known, ", "))
		}
	}
	return cmp.Or(applicationKind.check(query.Applications...), unitKind.check(query.Units...), machineKind.check(query.Machines...))
}

func (o taskOutput) operationTable(operations []params.OperationResult) string {
	const layout, mostIDs = "2006-01-02T15:04:05", 5
	table := terminal.Table{Header: []string{"ID", "Status", "Started", "Finished", "Task IDs", "Summary"}, Right: []string{"ID"}}
	for _, operation := range operations {
		var ids []string
		for _, task := range operation.Actions {
			ids = append(ids, taskID(task))
		}
		if len(ids) > mostIDs {
			ids = []string{ids[0] + "..." + ids[len(ids)-1]}
		}
		table.Add(tagID(operation.OperationTag), operation.Status, o.time(operation.Started, layout), o.time(operation.Completed, layout),
			strings.Join(ids, ","), terminal.Cut(operation.Summary, 80))
	}
	return table.String()
}

type operationView struct {
	Summary string              `json:"summary"`
	Status  string              `json:"status"`
	Fail    string              `json:"fail,omitempty"`
	Action  actionView          `json:"action,omitzero"`
	Timing  timing              `json:"timing"`
	Tasks   map[string]taskView `json:"tasks,omitempty"`
}

type actionView struct {
	Name       string          `json:"name"`
	Parameters json.RawMessage `json:"parameters,omitempty"`
}

func (o taskOutput) operationView(operation params.OperationResult) operationView {
	view := operationView{
		Summary: operation.Summary, Status: operation.Status, Fail: operation.Fail,
		Timing: o.timing(operation.Enqueued, operation.Started, operation.Completed), Tasks: map[string]taskView{},
	}
	for i, task := range operation.Actions {
		if i == 0 {
			view.Action = actionView{task.Action.Name, task.Action.Parameters}
		}
		shown := o.view(task)
		shown.Host, shown.ID, shown.Unit, shown.Machine = tagID(task.Action.Receiver), "", "", ""
		if task.Error != nil {
			shown.Message = task.Error.Message
		}
		view.Tasks[taskID(task)] = shown
	}
	return view
}

var operationKind = entityKind{noun: "operation", example: "1", valid: names.IsValidOperation}

func showOperationCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-operation ID",
		Short:   "Show an operation, with the results of its tasks",
		Example: "  grigri show-operation 1 --wait 5m",
		Args:    positional("operation ID"),
	}
	out := inv.addTaskOutput(cmd, formatYAML, formatJSON)
	wait := addWaitFlags(cmd)
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			tag := names.NewOperationTag(args[0])
			operation, err := model.Operation(ctx, tag)
			if err == nil && wait.asked() && !finished(operation.Status) {
				if _, err = out.followTasks(ctx, model, operation.Actions, wait.deadline(inv)); err == nil {
					operation, err = model.Operation(ctx, tag)
				}
			}
			if err == nil {
				err = out.write(out.operationView(operation), nil)
			}
			if err == nil && wait.asked() && !finished(operation.Status) {
				return errors.Errorf("timed out waiting for operation %s", args[0])
			}
			return err
		}, cmp.Or(operationKind.check(args[0]), wait.check())
	})
}
