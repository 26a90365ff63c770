package uniter

import (
	"context"
	"encoding/json"
	"os"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/atomicfile"
	"github.com/grigri-dev/grigri/internal/bootid"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

const progressFormat = 1

// progress is what a unit keeps on disk.
type progress struct {
	Format int `json:"format"`
	resolver.Local
	// Boot and AgentRun are those under which it was last saved.
	Boot     string `json:"boot"`
	AgentRun string `json:"agent-run"`
	// Restored is the last restore of the model that the unit has allowed for.
	Restored string `json:"restored,omitempty"`
}

func readProgress(path string) (progress, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return progress{Format: progressFormat}, nil
	} else if err != nil {
		return progress{}, err
	}
	var saved progress
	if err := json.Unmarshal(atomicfile.Latest(data), &saved); err != nil {
		return progress{}, errors.Errorf("%s is damaged (%v): restore it, or delete it to run the charm again from install", path, err)
	}
	if saved.Format != progressFormat {
		return progress{}, errors.Errorf("%s has format %d, and this agent reads format %d: run the version that wrote it", path, saved.Format, progressFormat)
	}
	return saved, nil
}

// save returns once the progress would survive a power cut.
func (u *Uniter) save() error {
	// The last uniter may have left half a line.
	write := atomicfile.Write
	if u.hasSaved {
		write = atomicfile.Revise
	}
	data, err := json.Marshal(u.progress)
	if err == nil {
		err = write(u.paths.progress, data, 0o600)
	}
	u.hasSaved = err == nil
	return errors.Annotate(err, "cannot save the unit's progress")
}

// resume loads the saved progress and squares it with the controller and the machine.
func (u *Uniter) resume(ctx context.Context) (err error) {
	if err := u.paths.linkTools(); err != nil {
		return errors.Annotate(err, "cannot set up the hook tools")
	}
	if err := os.MkdirAll(u.paths.state, 0o700); err != nil {
		return errors.Annotate(err, "cannot make the unit's state directory")
	}
	if u.progress, err = readProgress(u.paths.progress); err != nil {
		return errors.Annotate(err, "cannot read the unit's progress")
	}
	if err := u.reconcile(ctx); err != nil {
		return err
	}

	boot, err := bootid.Current(u.config.Agent.CurrentConfig().Paths.DataDir)
	if err != nil {
		return err
	}
	if u.progress.Started && boot != u.progress.Boot {
		u.config.Logger.Infof("the machine has restarted, so the start hook will run again")
		u.progress.Rebooted = true
	}
	if u.config.AgentRun != u.progress.AgentRun {
		// As in Juju, a follower hears leader-settings-changed whenever its agent starts.
		u.progress.LeaderSettingsSeen = false
	}
	u.progress.Boot, u.progress.AgentRun = boot, u.config.AgentRun
	return u.save()
}

// reconcile settles whatever was in flight when the uniter last stopped.
func (u *Uniter) reconcile(ctx context.Context) error {
	var inDoubt int64
	if pending := u.progress.Pending; pending != nil && !pending.Failed {
		inDoubt = u.progress.Sequence
	}
	outcome, err := u.client.Reconcile(ctx, inDoubt)
	if err != nil {
		return errors.Annotate(err, "cannot compare the unit's progress with the controller")
	}
	u.progress.Sequence = max(u.progress.Sequence, outcome.Sequence)

	// A relation that was entered but not saved must still be left one day.
	model, _ := u.model.Get()
	for _, id := range outcome.Relations {
		if relation, exists := model.Relations[id]; exists && u.progress.Relations[id] == nil {
			u.progress.Apply(resolver.Operation{Action: resolver.EnterRelation, Relation: relation.Relation}, model.Remote)
		}
	}
	if inDoubt != 0 && outcome.Committed {
		u.config.Logger.Infof("the %s had committed, and will not run again", u.progress.Pending.Hook)
		if err := u.finish(ctx); err != nil {
			return err
		}
	}
	if restored := model.Snapshot.Restored; restored != u.progress.Restored {
		u.progress.Rewound(model.Remote, outcome.Relations)
		u.progress.Restored = restored
	}
	return nil
}
