package controller

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentbin"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/backup"
	"github.com/grigri-dev/grigri/internal/blobstore"
	"github.com/grigri-dev/grigri/internal/bootstrapparams"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/store"
)

// confirmationPatience is how long a restore waits for a client that may have been killed.
const confirmationPatience = 10 * time.Minute

// restoreWatcher keeps a restored controller closed for as long as its client may yet take
// it down again, so that no agent acts on what one that is to vanish has told it.
func restoreWatcher(env common.Env) dependency.Manifold {
	return engine.Manifold2(common.Agent, stateKey, func(ctx context.Context, _ agent.Agent, kept backend) error {
		if err := seeRestoreThrough(ctx, kept.state, env.Clock, env.Logger("restore")); err != nil {
			return errors.Trace(err)
		}
		// A restore begins before the agent does, so there will be no other.
		<-ctx.Done()
		return nil
	})
}

func seeRestoreThrough(ctx context.Context, st *state.State, clock clock.Clock, logger loggo.Logger) error {
	restoring, err := state.Read(ctx, st, func(v state.View) (bool, error) { return v.Restoring(), nil })
	if err != nil || !restoring {
		return err
	}
	logger.Infof("restored from a backup; refusing other agents and users until the client confirms, or for %v", confirmationPatience)
	waiting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	defer clock.AfterFunc(confirmationPatience, giveUp).Stop()
	if err := st.Watch(waiting, func(v state.View) (bool, error) { return v.RestoreConfirmed(), nil }); err != nil && waiting.Err() == nil {
		return err
	}
	if err := st.FinishRestore(ctx); err != nil {
		return errors.Annotate(err, "cannot finish the restore")
	}
	logger.Infof("the restore has finished")
	return nil
}

// readRestore returns zero unless the machine was left a backup.
func readRestore(dataDir string) (restore bootstrapparams.Restore, _ error) {
	data, err := os.ReadFile(filepath.Join(dataDir, bootstrapparams.RestoreFile))
	if errors.Is(err, fs.ErrNotExist) {
		return restore, nil
	} else if err == nil {
		err = json.Unmarshal(data, &restore)
	}
	return restore, err
}

// restoreStore makes this machine, at this version, the controller of the records that have been loaded.
func restoreStore(ctx context.Context, st *state.State, conf agent.Config, params bootstrapparams.Params, restore bootstrapparams.Restore) error {
	dataDir := conf.Paths.DataDir
	err := st.Restore(ctx, state.RestoreArgs{
		Version:      version.Current(),
		Cloud:        params.Cloud,
		User:         restore.User,
		PasswordHash: password.UserHash(params.AdminPassword),
		Gaps:         restore.Gaps,
		InstanceID:   provider.InstanceID,
		Instances:    restore.Instances,
		Instance:     params.Instance,
		Given:        params.GivenAddresses,
		Password:     conf.OldPassword,
		Nonce:        conf.Nonce,
	})
	if err == nil {
		err = keepAgentBinaries(ctx, st, dataDir)
	}
	if err != nil {
		return err
	}
	return errors.Trace(os.RemoveAll(agentbin.UploadDir(dataDir)))
}

// loadBackup fills a new store, and runs the migrations that the backup's release did not have.
func loadBackup(ctx context.Context, opened *store.Store, path, dataDir string, migrations []store.Migration) error {
	if err := unpackBackup(ctx, opened, path, dataDir); err != nil {
		return errors.Annotate(err, "cannot load the backup")
	}
	err := opened.CatchUp(ctx, migrations)
	return errors.Annotate(err, "cannot migrate the backup's records, which the release that made it can still restore")
}

func unpackBackup(ctx context.Context, opened *store.Store, path, dataDir string) error {
	blobs, err := blobstore.Open(blobDir(dataDir))
	if err != nil {
		return errors.Trace(err)
	}
	archive, err := os.Open(path)
	if err != nil {
		return errors.Trace(err)
	}
	defer archive.Close()
	_, err = backup.Read(archive, backup.Sink{
		Items: func(lines io.Reader) error {
			items, err := store.ReadItems(lines)
			if err != nil {
				return err
			}
			return opened.Load(ctx, items)
		},
		Blob: func(content io.Reader, size int64) error {
			_, err := blobs.Put(content, size)
			return err
		},
	})
	return err
}
