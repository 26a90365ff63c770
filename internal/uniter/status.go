package uniter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
)

const (
	initialisingMessage = "agent initialising"
	installingMessage   = "installing charm software"
)

// workloadBefore returns the status that Juju gives the workload ahead of a hook, if any.
func workloadBefore(kind hook.Kind) *status.Info {
	message, ok := map[hook.Kind]string{
		hook.Install: installingMessage,
		hook.Stop:    "stopping charm software",
		hook.Remove:  "cleaning up prior to charm deletion",
	}[kind]
	if !ok {
		return nil
	}
	return &status.Info{Status: status.Maintenance, Message: message}
}

// charmHasSetStatus reports whether a storage-attached hook, the only kind that
// precedes install, has set the workload's status.
func (u *Uniter) charmHasSetStatus(ctx context.Context) (bool, error) {
	if len(u.progress.Storage) == 0 {
		return false, nil
	}
	current, err := u.client.WorkloadStatus(ctx)
	if err != nil {
		return false, errors.Annotate(err, "cannot read workload status")
	}
	return current.Status != status.Waiting || current.Message != initialisingMessage, nil
}

// endInstalling makes the workload's status unknown if the charm has never set it.
func (u *Uniter) endInstalling(ctx context.Context) error {
	current, err := u.client.WorkloadStatus(ctx)
	if err == nil && current.Status == status.Maintenance && current.Message == installingMessage {
		err = u.client.Update(ctx, agentapi.UnitUpdate{Workload: &status.Info{Status: status.Unknown}})
	}
	return errors.Annotate(err, "cannot update workload status")
}

// restingStatus is the agent's status while it has nothing to do.
func (u *Uniter) restingStatus() status.Info {
	pending := u.progress.Pending
	if pending == nil || !pending.Failed {
		return status.Info{Status: status.Idle}
	}
	h := pending.Hook
	data := failureData(pending)
	if h.IsRelation() {
		data["relation-id"] = strconv.Itoa(h.Relation.ID)
	}
	if h.IsSecret() {
		data["secret-uri"] = h.Secret.URI
	}
	if h.RemoteUnit != "" {
		data["remote-unit"] = h.RemoteUnit
	}
	if !u.schedule.retry.IsZero() && !u.pause.Holds() {
		data[status.KeyNextRetry] = u.schedule.retry.UTC().Format(time.RFC3339)
	}
	name := h.Name()
	if h.IsStorage() {
		// Juju's message leaves out the store, and scripts match it.
		name, data["storage-id"] = string(h.Kind), h.Storage.ID
	}
	return status.Info{Status: status.Error, Message: fmt.Sprintf("hook failed: %q", name), Data: data}
}

// activity is what the uniter is doing, for its report.
type activity struct {
	doing   string
	since   time.Time
	details map[string]string
}

// note changes the report alone.
func (u *Uniter) note(doing string, details map[string]string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if doing != u.activity.doing {
		u.activity.doing, u.activity.since = doing, u.config.Clock.Now()
	}
	u.activity.details = details
}

// setAgentStatus tells the report and the controller what the uniter is doing.
// The workload's status, unless nil, travels with it.
func (u *Uniter) setAgentStatus(ctx context.Context, info status.Info, workload *status.Info) error {
	if u.pause.Holds() {
		data := map[string]string{status.KeyPaused: u.pause.Token()}
		maps.Copy(data, info.Data)
		info.Data, info.Message = data, cmp.Or(info.Message, u.pause.String())
	}
	u.note(cmp.Or(info.Message, string(info.Status)), info.Data)
	last := u.published
	if workload == nil && info.Status == last.Status && info.Message == last.Message && maps.Equal(info.Data, last.Data) {
		return nil
	}
	if err := u.client.Update(ctx, agentapi.UnitUpdate{Agent: &info, Workload: workload}); err != nil {
		return errors.Annotate(err, "cannot set agent status")
	}
	u.published = info
	return nil
}

// Report says what the uniter is doing or waiting for, and since when.
func (u *Uniter) Report() map[string]any {
	u.mu.Lock()
	defer u.mu.Unlock()
	report := map[string]any{
		"unit":     u.unit,
		"activity": u.activity.doing,
		"since":    u.activity.since.UTC().Format(time.RFC3339),
	}
	for key, value := range u.activity.details {
		report[key] = value
	}
	return report
}
