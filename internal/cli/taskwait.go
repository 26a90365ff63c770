package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/names"
)

const (
	// The pause between questions grows from the first of these to the second.
	minTaskPoll = 10 * time.Millisecond
	maxTaskPoll = 500 * time.Millisecond
	// taskBatch keeps a reply small though every task in it has the most output allowed.
	taskBatch = 8
)

func finished(status string) bool { return agentapi.TaskStatus(status).Finished() }

// poll calls check until it is done. It reports false if that has not happened by
// the deadline, which is none if it is zero.
func (inv *invocation) poll(ctx context.Context, deadline time.Time, check func(last bool) (done bool, _ error)) (bool, error) {
	for pause := minTaskPoll; ; pause = min(maxTaskPoll, pause*5/4) {
		left := pause
		if !deadline.IsZero() {
			left = deadline.Sub(inv.Clock.Now())
		}
		if done, err := check(left <= 0); done || err != nil || left <= 0 {
			return done, err
		}
		if err := inv.pause(ctx, min(pause, left)); err != nil {
			return false, err
		}
	}
}

// followTasks brings tasks up to date until all have finished or the deadline has
// passed, and shows their logs as they grow.
func (o taskOutput) followTasks(ctx context.Context, model modelConn, tasks []params.ActionResult, deadline time.Time) (done bool, err error) {
	err = o.inv.withFailover(ctx, model, func(model modelConn) (err error) {
		done, err = o.pollTasks(ctx, model, tasks, deadline)
		return err
	})
	return done, err
}

func (o taskOutput) pollTasks(ctx context.Context, model modelConn, tasks []params.ActionResult, deadline time.Time) (bool, error) {
	return o.inv.poll(ctx, deadline, func(last bool) (bool, error) {
		var open []*params.ActionResult
		for i := range tasks {
			if !finished(tasks[i].Status) {
				open = append(open, &tasks[i])
			}
		}
		done := true
		// A large operation is not read whole each time, but as far as its first unfinished batch.
		for batch := range slices.Chunk(open, taskBatch) {
			if err := o.refresh(ctx, model, batch, len(tasks) > 1); err != nil {
				return false, err
			}
			i := slices.IndexFunc(batch, func(task *params.ActionResult) bool { return !finished(task.Status) })
			if i >= 0 && done {
				done = false
				task := batch[i]
				o.inv.doing("Task %s on %s: %s", taskID(*task), tagID(task.Action.Receiver), cmp.Or(task.Message, task.Status))
			}
			if !done && !last {
				break
			}
		}
		return done, nil
	})
}

func (o taskOutput) refresh(ctx context.Context, model modelConn, tasks []*params.ActionResult, nameHosts bool) error {
	var tags []names.ActionTag
	for _, task := range tasks {
		tag, err := names.ParseActionTag(task.Action.Tag)
		if err != nil {
			return errors.Trace(err)
		}
		tags = append(tags, tag)
	}
	results, err := model.Tasks(ctx, tags...)
	for i, result := range results {
		if result.Error != nil {
			return result.Error
		}
		for _, line := range result.Log[min(len(tasks[i].Log), len(result.Log)):] {
			if nameHosts {
				line.Message = tagID(result.Action.Receiver) + ": " + line.Message
			}
			o.inv.infof("%s %s", o.time(line.Timestamp, time.TimeOnly), line.Message)
		}
		*tasks[i] = result
	}
	return err
}

// launcher is what run and exec share: it starts an operation and sees it through.
type launcher struct {
	taskOutput
	cmd        *cobra.Command
	wait       *time.Duration
	background *bool
}

func (inv *invocation) addLauncher(cmd *cobra.Command, wait time.Duration, waitUsage string) launcher {
	return launcher{
		taskOutput: inv.addTaskOutput(cmd, formatPlain, formatJSON, formatYAML),
		cmd:        cmd,
		wait:       cmd.Flags().Duration("wait", wait, waitUsage),
		background: cmd.Flags().Bool("background", false, "Print the tasks' ids, and do not wait"),
	}
}

func (l launcher) check() error {
	switch {
	case *l.background && l.cmd.Flags().Changed("wait"):
		return usageErrorf("cannot specify both --wait and --background")
	case *l.wait < 0:
		return usageErrorf("cannot wait for %v: give a duration such as 10m, or 0 for no limit", *l.wait)
	}
	return nil
}

// launch has Juju's exit codes and wording, which jubilant matches. A task that
// could not be scheduled is no error, and nor is one that called action-fail.
func (l launcher) launch(ctx context.Context, model modelConn, enqueue func() (params.EnqueuedActions, error)) error {
	var deadline time.Time
	if *l.wait > 0 {
		deadline = l.inv.Clock.Now().Add(*l.wait)
	}
	enqueued, err := enqueue()
	if err != nil {
		return err
	}
	operation := tagID(enqueued.OperationTag)
	tasks := l.announce(operation, enqueued.Actions)
	if len(tasks) == 0 {
		return nil
	}
	if *l.background {
		return l.writeIDs(operation, tasks)
	}
	done, err := l.followTasks(ctx, model, tasks, deadline)
	if err != nil {
		return errors.Errorf("cannot wait for operation %s: %v\nIts tasks are not cancelled. See them with \"grigri show-operation %[1]s\".", operation, err)
	}
	if !done {
		return l.timedOut(tasks)
	}
	if err := l.writeResults(tasks); err != nil {
		return err
	}
	return failedTasks(tasks)
}

// announce returns the tasks that were scheduled, and explains the rest.
func (l launcher) announce(operation string, results []params.ActionResult) (tasks []params.ActionResult) {
	var refusals, lines []string
	for _, result := range results {
		if result.Error != nil {
			refusals = append(refusals, result.Error.Message)
			continue
		}
		tasks = append(tasks, result)
		lines = append(lines, fmt.Sprintf("  - task %s on %s", taskID(result), result.Action.Receiver))
	}
	reasons := strings.Join(slices.Compact(refusals), "\n")
	if len(tasks) == 0 {
		l.inv.progress.Printf("Operation %s failed to schedule any tasks:\n%s", operation, reasons)
		return nil
	} else if len(refusals) > 0 {
		l.inv.progress.Printf("Some tasks could not be scheduled:\n%s", reasons)
	}
	if len(tasks) == 1 && *l.background {
		l.inv.infof("Scheduled operation %s with task %s", operation, taskID(tasks[0]))
	} else if *l.background {
		l.inv.infof("Scheduled operation %s with %d tasks\n%s", operation, len(tasks), strings.Join(lines, "\n"))
	} else if l.cmd.Name() == "run" || l.inv.verbose {
		l.inv.infof("Running operation %s with %d %s\n%s\n", operation, len(tasks), taskNoun(len(tasks)), strings.Join(lines, "\n"))
	}
	return tasks
}

func taskNoun(n int) string {
	if n == 1 {
		return "task"
	}
	return "tasks"
}

func (l launcher) writeIDs(operation string, tasks []params.ActionResult) error {
	l.inv.infof("Follow it with \"grigri show-operation %s\" or \"grigri show-task %s\".", operation, taskID(tasks[0]))
	ids := map[string]map[string]string{}
	for _, task := range tasks {
		ids[tagID(task.Action.Receiver)] = map[string]string{"id": taskID(task)}
	}
	return l.write(ids, func() string { return "" })
}

func (l launcher) writeResults(tasks []params.ActionResult) error {
	if *l.format == formatPlain {
		return l.writePlain(tasks)
	}
	views := map[string]taskView{}
	for _, task := range tasks {
		views[tagID(task.Action.Receiver)] = l.view(task)
	}
	return l.write(views, nil)
}

// timedOut shows the results that there are, and names the rest.
func (l launcher) timedOut(tasks []params.ActionResult) error {
	var ended []params.ActionResult
	var late, details []string
	for _, task := range tasks {
		if finished(task.Status) {
			ended = append(ended, task)
			continue
		}
		kind, id := splitTag(task.Action.Receiver)
		late = append(late, kind+" "+id)
		details = append(details, strings.TrimSuffix(fmt.Sprintf("Task %s is %s: %s", taskID(task), task.Status, task.Message), ": "))
	}
	if len(ended) > 0 {
		if err := l.writeResults(ended); err != nil {
			return err
		}
	}
	return errors.Errorf("timed out waiting for results from: %s\n%s\nFollow a task with \"grigri show-task ID --watch\", or end it with \"grigri cancel-task ID\".",
		strings.Join(late, ", "), strings.Join(details, "\n"))
}

// failedTasks names the tasks whose process did not exit 0.
func failedTasks(tasks []params.ActionResult) error {
	var lines []string
	for _, task := range tasks {
		if code, exited := task.Output[returnCode]; !exited {
			lines = append(lines, fmt.Sprintf(" - id %q: %s", taskID(task), cmp.Or(task.Message, task.Status)))
		} else if string(code) != "0" {
			lines = append(lines, fmt.Sprintf(" - id %q with return code %s", taskID(task), code))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return errors.Errorf("the following %s failed:\n%s\nSee more with \"grigri show-task ID\".", taskNoun(len(lines)), strings.Join(lines, "\n"))
}
