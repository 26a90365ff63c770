package api

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/names"
)

const (
	firstPoll   = 25 * time.Millisecond
	slowestPoll = time.Second
)

// OpenModel opens another connection, as the same user, to a model given as
// [OWNER/]NAME or as a UUID. Finding a name needs a controller connection.
func (c *Conn) OpenModel(ctx context.Context, model string) (*Conn, error) {
	uuid, err := c.modelUUID(ctx, model)
	if err != nil {
		return nil, err
	}
	info := c.info
	info.ModelTag = names.NewModelTag(uuid)
	return Open(ctx, info, c.opts)
}

func (c *Conn) modelUUID(ctx context.Context, model string) (string, error) {
	if names.IsValidModel(model) {
		return model, nil
	}
	owner, name, qualified := strings.Cut(model, "/")
	if !qualified {
		owner, name = c.AuthTag().Id(), model
	}
	models, err := c.Models(ctx)
	if err != nil {
		return "", errors.Annotatef(err, "cannot find model %q", model)
	}
	for _, candidate := range models {
		if candidate.Name == name && candidate.OwnerTag == names.UserTagKind+"-"+owner && names.IsValidModel(candidate.UUID) {
			return candidate.UUID, nil
		}
	}
	return "", errors.NewNotFound(nil, fmt.Sprintf("model %s/%s not found", owner, name))
}

// UploadCharmPath is UploadCharm for a charm's directory or a .charm file.
func (c *Conn) UploadCharmPath(ctx context.Context, path string) (string, error) {
	archive, size, err := charm.OpenPacked(path)
	if err != nil {
		return "", err
	}
	defer archive.Close()
	return c.UploadCharm(ctx, archive, size)
}

// AwaitStatus returns the model's status once ready accepts it, asking at least every second.
// If ctx ends first, the error comes with the last status that was seen.
func (c *Conn) AwaitStatus(ctx context.Context, ready func(params.FullStatus) bool) (params.FullStatus, error) {
	var last params.FullStatus
	err := c.poll(ctx, func() (bool, error) {
		status, err := c.Status(ctx)
		if err != nil {
			return false, err
		}
		last = status
		return ready(status), nil
	})
	return last, err
}

// RunAction runs an action on a unit, such as "web/0" or "web/leader", and
// waits for it to end. A task that did not complete is returned with an error.
// Ending ctx leaves the task running.
func (c *Conn) RunAction(ctx context.Context, unit, action string, parameters map[string]any) (task params.ActionResult, err error) {
	defer errors.DeferredAnnotatef(&err, "cannot run action %q on %s", action, unit)
	request := params.Action{Receiver: unit, Name: action}
	if names.IsValidUnit(unit) {
		request.Receiver = names.NewUnitTag(unit).String()
	}
	if len(parameters) > 0 {
		if request.Parameters, err = json.Marshal(parameters); err != nil {
			return task, err
		}
	}
	operation, err := c.EnqueueOperation(ctx, request)
	if task, err = onlyTask(operation.Actions, err); err != nil {
		return task, err
	}
	tag, err := names.ParseActionTag(task.Action.Tag)
	if err != nil {
		return task, err
	}
	err = c.poll(ctx, func() (bool, error) {
		latest, err := onlyTask(c.Tasks(ctx, tag))
		if err == nil {
			task = latest
		}
		return !slices.Contains([]string{"pending", "running", "aborting"}, task.Status), err
	})
	if err == nil && task.Status != "completed" {
		err = errors.New(strings.TrimSuffix(fmt.Sprintf("task %s ended as %s: %s", tag.Id(), task.Status, task.Message), ": "))
	}
	return task, err
}

func onlyTask(tasks []params.ActionResult, err error) (params.ActionResult, error) {
	switch tasks, err = expectResults(tasks, 1, err); {
	case err != nil:
		return params.ActionResult{}, err
	case tasks[0].Error != nil:
		return tasks[0], tasks[0].Error
	case tasks[0].Action == nil:
		return tasks[0], errors.New("the controller's answer has no task")
	}
	return tasks[0], nil
}

func (c *Conn) poll(ctx context.Context, check func() (done bool, _ error)) error {
	for pause := firstPoll; ; pause = min(pause*5/4, slowestPoll) {
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-c.opts.Clock.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
