package cli

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/names"
)

const (
	formatPlain = "plain"
	returnCode  = "return-code"
	// taskTimeLayout is that of Juju's output, which is Go's own without the fraction.
	taskTimeLayout = "2006-01-02 15:04:05 -0700 MST"
)

// taskOutput is the --format, --output and --utc of a command that shows tasks.
type taskOutput struct {
	output
	utc *bool
}

func (inv *invocation) addTaskOutput(cmd *cobra.Command, formats ...string) taskOutput {
	// Scripts pass --color and --no-color, though this output has no colour.
	inv.addColour(cmd)
	cmd.Flags().Lookup("color").Hidden, cmd.Flags().Lookup("no-color").Hidden = true, true
	return taskOutput{inv.addOutput(cmd, formats...), cmd.Flags().Bool("utc", false, "Show times in UTC")}
}

// time is empty for a time that has not come.
func (o taskOutput) time(t time.Time, layout string) string {
	switch {
	case t.IsZero():
		return ""
	case *o.utc:
		return t.UTC().Format(layout)
	}
	return t.Local().Format(layout)
}

type timing struct {
	Completed string `json:"completed,omitempty"`
	Enqueued  string `json:"enqueued,omitempty"`
	Started   string `json:"started,omitempty"`
}

func (o taskOutput) timing(enqueued, started, completed time.Time) timing {
	return timing{Enqueued: o.time(enqueued, taskTimeLayout), Started: o.time(started, taskTimeLayout), Completed: o.time(completed, taskTimeLayout)}
}

// taskView is a task in JSON and YAML. Alone it has ID and Unit or Machine; in an operation, Host.
type taskView struct {
	Host    string                     `json:"host,omitempty"`
	ID      string                     `json:"id,omitempty"`
	Log     []string                   `json:"log,omitempty"`
	Machine string                     `json:"machine,omitempty"`
	Message string                     `json:"message,omitempty"`
	Results map[string]json.RawMessage `json:"results,omitempty"`
	Status  string                     `json:"status"`
	Timing  timing                     `json:"timing"`
	Unit    string                     `json:"unit,omitempty"`
}

func (o taskOutput) view(task params.ActionResult) taskView {
	view := taskView{
		ID: taskID(task), Status: task.Status, Message: task.Message, Results: task.Output,
		Timing: o.timing(task.Enqueued, task.Started, task.Completed),
	}
	for _, line := range task.Log {
		view.Log = append(view.Log, o.time(line.Timestamp, taskTimeLayout)+" "+line.Message)
	}
	if kind, id := splitTag(task.Action.Receiver); kind == names.MachineTagKind {
		view.Machine = id
	} else {
		view.Unit = id
	}
	return view
}

// splitTag leaves text that is no tag as it is.
func splitTag(text string) (kind, id string) {
	tag, err := names.ParseTag(text)
	if err != nil {
		return "", text
	}
	return tag.Kind(), tag.Id()
}

func tagID(text string) string {
	_, id := splitTag(text)
	return id
}

func taskID(task params.ActionResult) string { return tagID(task.Action.Tag) }

// taskStream returns a task's "stdout" or "stderr" as it was written.
func taskStream(task params.ActionResult, name string) string {
	var decoded []byte
	if plainValue(task.Output[name+"-encoding"]) == "base64" && json.Unmarshal(task.Output[name], &decoded) == nil {
		return string(decoded)
	}
	return plainValue(task.Output[name])
}

// plainResults is what an action set, as YAML, and then what it printed.
func plainResults(task params.ActionResult) string {
	values := maps.Clone(task.Output)
	for _, added := range []string{returnCode, "stdout", "stdout-encoding", "stderr", "stderr-encoding"} {
		delete(values, added)
	}
	if len(values) == 0 {
		return taskStream(task, "stdout")
	}
	// Values that came as JSON can always be written.
	text, _ := terminal.YAML(values)
	return text + taskStream(task, "stdout")
}

// writePlain shows tasks to a person. One task's output is exact unless it goes to a terminal.
func (o taskOutput) writePlain(tasks []params.ActionResult) error {
	var text strings.Builder
	for _, task := range tasks {
		results := plainResults(task)
		if len(tasks) > 1 {
			results = endLine(tagID(task.Action.Receiver) + ":\n" + results)
		}
		text.WriteString(results)
	}
	shown := text.String()
	if *o.path == "" && terminal.Is(o.inv.Stdout) {
		shown = endLine(shown)
	}
	if err := o.writeExact(shown); err != nil {
		return err
	}
	for _, task := range tasks {
		if stderr := taskStream(task, "stderr"); stderr != "" {
			if len(tasks) > 1 {
				stderr = tagID(task.Action.Receiver) + ":\n" + stderr
			}
			o.inv.progress.Printf("%s", strings.TrimSuffix(stderr, "\n"))
		}
		if task.Status != "completed" || task.Message != "" {
			o.inv.progress.Printf("Task %s %s: %s", taskID(task), task.Status, cmp.Or(task.Message, "no result yet"))
		}
	}
	return nil
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
