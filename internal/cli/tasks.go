package cli

import (
	"cmp"
	"context"
	stderrors "errors"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/names"
)

var taskKind = entityKind{noun: "task", example: "2", valid: names.IsValidAction}

// waitFlags says whether a command that shows results waits for them.
type waitFlags struct {
	limit *time.Duration
	watch *bool
}

func addWaitFlags(cmd *cobra.Command) waitFlags {
	return waitFlags{
		limit: cmd.Flags().Duration("wait", 0, "Wait this long for the results"),
		watch: cmd.Flags().Bool("watch", false, "Wait for the results however long they take"),
	}
}

func (f waitFlags) check() error {
	if *f.watch && *f.limit > 0 {
		return usageErrorf("cannot specify both --watch and --wait")
	}
	return nil
}

func (f waitFlags) asked() bool { return *f.watch || *f.limit > 0 }

func (f waitFlags) deadline(inv *invocation) time.Time {
	if *f.watch {
		return time.Time{}
	}
	return inv.Clock.Now().Add(*f.limit)
}

func showTaskCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-task ID",
		Short: "Show a task's results, or what it is waiting for",
		Example: `  grigri show-task 2 --format yaml
  grigri show-task 2 --watch`,
		Args: positional("task ID"),
	}
	out := inv.addTaskOutput(cmd, formatPlain, formatJSON, formatYAML)
	wait := addWaitFlags(cmd)
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			tasks, err := model.Tasks(ctx, names.NewActionTag(args[0]))
			if err != nil {
				return err
			} else if tasks[0].Error != nil {
				return tasks[0].Error
			}
			for _, line := range tasks[0].Log {
				if *out.format == formatPlain {
					inv.infof("%s %s", out.time(line.Timestamp, time.TimeOnly), line.Message)
				}
			}
			done := true
			if wait.asked() {
				if done, err = out.followTasks(ctx, model, tasks, wait.deadline(inv)); err != nil {
					return err
				}
			}
			if *out.format == formatPlain {
				err = out.writePlain(tasks)
			} else {
				err = out.write(out.view(tasks[0]), nil)
			}
			if err == nil && !done {
				return errors.Errorf("timed out waiting for task %s", args[0])
			}
			return err
		}, cmp.Or(taskKind.check(args[0]), wait.check())
	})
}

func cancelTaskCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cancel-task ID...",
		Short:   "Withdraw pending tasks, and end running ones with all of their processes",
		Example: "  grigri cancel-task 2 3",
		Args:    positional("task ID+"),
	}
	out := inv.addTaskOutput(cmd, formatYAML, formatJSON)
	return inv.onModel(cmd, func(ids []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			var tags []names.ActionTag
			for _, id := range ids {
				tags = append(tags, names.NewActionTag(id))
			}
			results, err := model.CancelTasks(ctx, tags...)
			failures := []error{err}
			var views []taskView
			for _, result := range results {
				if result.Error != nil {
					failures = append(failures, result.Error)
					continue
				}
				if result.Status == "completed" || result.Status == "failed" {
					inv.warnf("task %s had already %s", taskID(result), result.Status)
				}
				views = append(views, out.view(result))
			}
			if len(views) > 0 {
				failures = append(failures, out.write(map[string][]taskView{"actions": views}, nil))
			}
			return stderrors.Join(failures...)
		}, taskKind.check(ids...)
	})
}
