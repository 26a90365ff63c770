package taskrunner

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/uniter/runner"
)

const errTimedOut = errors.ConstError("timed out")

// Run runs the job's process: its script if it is an exec, and otherwise p's entry point.
func (j Job) Run(ctx context.Context, p runner.Process) agentapi.TaskResult {
	p.Track = j.track
	if j.Name != agentapi.ExecAction {
		p.DispatchPath = "actions/" + j.Name
		return j.runner.capture(ctx, p)
	}
	var exec agentapi.ExecParameters
	if err := json.Unmarshal(j.Parameters, &exec); err != nil {
		return Failed(errors.Annotate(err, "cannot read the command"))
	}
	if exec.Timeout > 0 {
		var expire context.CancelCauseFunc
		ctx, expire = context.WithCancelCause(ctx)
		defer expire(nil)
		defer j.runner.config.Clock.AfterFunc(exec.Timeout, func() {
			expire(fmt.Errorf("%w after %v", errTimedOut, exec.Timeout))
		}).Stop()
	}
	return j.runner.Script(ctx, p, exec.Command)
}

// Script runs shell commands as p. If they run to their end, they have completed
// whatever their exit code is.
func (r *Runner) Script(ctx context.Context, p runner.Process, commands string) agentapi.TaskResult {
	// In a file, they are neither limited in length nor shown to every user by ps.
	file, err := os.CreateTemp(r.notes.dir, "script-")
	if err == nil {
		defer os.Remove(file.Name())
		defer file.Close()
		_, err = file.WriteString(commands)
	}
	if err != nil {
		return Failed(errors.Annotate(err, "cannot write the command to a file"))
	}
	p.Shell = []string{file.Name()}
	return r.capture(ctx, p)
}

// Failed is the result of a task that could not be run.
func Failed(err error) agentapi.TaskResult {
	return agentapi.TaskResult{Status: agentapi.TaskFailed, Message: err.Error()}
}

func (r *Runner) capture(ctx context.Context, p runner.Process) agentapi.TaskResult {
	var stdout, stderr head
	p.Stdout, p.Stderr, p.Clock = &stdout, &stderr, r.config.Clock
	err := p.Run(ctx)

	result := agentapi.TaskResult{Status: agentapi.TaskCompleted}
	failure, failed := errors.AsType[*runner.Failure](err)
	switch {
	case err == nil:
		result.Output.Code = new(0)
	case failed && failure.Code != 0:
		if p.Shell == nil {
			result = Failed(err)
		}
		result.Output.Code = &failure.Code
	case errors.Is(err, errAborted):
		result = agentapi.TaskResult{Status: agentapi.TaskAborted, Message: err.Error()}
	case errors.Is(err, runner.ErrNoEntryPoint):
		result = Failed(errors.Errorf("action not implemented on unit %q", r.config.Agent.Tag.Id()))
	case ctx.Err() != nil && !errors.Is(err, errTimedOut):
		result = Failed(errors.New(cutShort))
	default:
		result = Failed(err)
	}
	result.Output.Stdout, result.Output.Stderr = stdout.bytes(), stderr.bytes()
	if stdout.cut || stderr.cut {
		notice := fmt.Sprintf("only the first %d MiB of output were kept", agentapi.MaxTaskOutput>>20)
		result.Message = strings.TrimPrefix(result.Message+"; "+notice, "; ")
	}
	return result
}

// head keeps the start of what is written to it.
type head struct {
	kept []byte
	cut  bool
}

func (h *head) Write(p []byte) (int, error) {
	room := min(len(p), agentapi.MaxTaskOutput-len(h.kept))
	h.kept, h.cut = append(h.kept, p[:room]...), h.cut || room < len(p)
	return len(p), nil
}

// bytes leaves out half a character at the cut, which would turn text into binary.
func (h *head) bytes() []byte {
	for drop := 0; h.cut && drop < utf8.UTFMax; drop++ {
		if text := h.kept[:len(h.kept)-drop]; utf8.Valid(text) {
			return text
		}
	}
	return h.kept
}
