package uniter

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

// remoteStorage leaves out what the unit has released, before the watcher has seen it go.
func (u *Uniter) remoteStorage(snapshots []agentapi.StorageSnapshot) []resolver.RemoteStorage {
	var remote []resolver.RemoteStorage
	var released []agentapi.Attachment
	for _, s := range snapshots {
		if attachment := (agentapi.Attachment{ID: s.ID, Serial: s.Serial}); slices.Contains(u.released, attachment) {
			released = append(released, attachment)
			continue
		}
		remote = append(remote, resolver.RemoteStorage{
			Storage:   hook.Storage{ID: s.ID, Kind: s.Kind, Location: s.Location},
			Ready:     s.Location != "" && (s.Boot == "" || s.Boot == u.progress.Boot),
			Detaching: s.Detaching,
		})
	}
	u.released = released
	return remote
}

// visibleStorage is what the hook tools show: the hook's own, what the charm knows of, and what it soon will.
func (u *Uniter) visibleStorage(d decision) []hook.Storage {
	var visible []hook.Storage
	for _, s := range d.Remote.Storage {
		_, told := u.progress.Storage[s.ID]
		if s.ID != d.Hook.Storage.ID && s.Location != "" && (told || s.Ready && !s.Detaching && !d.Dying) {
			visible = append(visible, s.Storage)
		}
	}
	if d.Hook.IsStorage() {
		visible = append(visible, d.Hook.Storage)
	}
	return visible
}

// subject returns the storage that the operation is about.
func (d decision) subject() agentapi.StorageSnapshot {
	all := d.Snapshot.Storage
	return all[slices.IndexFunc(all, func(s agentapi.StorageSnapshot) bool { return s.ID == d.Storage })]
}

func (u *Uniter) releaseStorage(ctx context.Context, d decision) error {
	s := d.subject()
	attachment := agentapi.Attachment{ID: s.ID, Serial: s.Serial}
	if err := u.client.ReleaseStorage(ctx, attachment); err != nil {
		return errors.Trace(err)
	}
	u.released = append(u.released, attachment)
	return nil
}

// awaitStorage returns when the storage may have arrived.
func (u *Uniter) awaitStorage(ctx context.Context, d decision) error {
	s := d.subject()
	info := status.Info{Status: status.Executing, Message: "waiting for storage " + s.ID}
	if s.Problem != "" {
		info.Message += ": " + s.Problem
	}
	if resting := u.restingStatus(); resting.Status == status.Error {
		info = resting
	}
	if err := u.setAgentStatus(ctx, info, nil); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case u.command = <-u.moreCommands():
	case <-d.modelChanged:
	}
	return nil
}
