package uniter

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"os"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/status"
)

// unpackCharm puts a charm in the unit's charm directory, in place of any other.
// It can be repeated after a crash.
func (u *Uniter) unpackCharm(ctx context.Context, ref agentapi.CharmRef) error {
	if u.progress.CharmURL == ref.URL && !u.progress.Unpacking {
		// Only its resources have changed.
		return nil
	}
	var workload *status.Info
	if u.progress.CharmURL == "" {
		workload = &status.Info{Status: status.Waiting, Message: initialisingMessage}
	}
	if err := u.setAgentStatus(ctx, status.Info{Status: status.Executing, Message: "fetching " + ref.URL}, workload); err != nil {
		return err
	}
	defer os.Remove(u.paths.download)
	if err := u.download(ctx, ref.SHA256, ref.Size, u.paths.download); err != nil {
		return errors.Annotatef(err, "cannot download %s", ref.URL)
	}
	if u.progress.CharmURL != "" {
		u.config.Logger.Infof("replacing %s with %s", u.progress.CharmURL, ref.URL)
		u.progress.Unpacking = true
		if err := u.save(); err != nil {
			return err
		}
	}
	if err := charm.Replace(u.paths.download, u.paths.charm, ref.Revision, u.paths.charmFiles); err != nil {
		return errors.Trace(err)
	}
	if err := u.client.Update(ctx, agentapi.UnitUpdate{CharmURL: &ref.URL}); err != nil {
		return errors.Annotate(err, "cannot report the unit's charm")
	}
	u.progress.CharmURL = ref.URL
	return nil
}

// reportRelease tells a rolling refresh that the unit, which has nothing to do,
// has run every hook that its release called for.
func (u *Uniter) reportRelease(ctx context.Context, d decision) error {
	release := d.Snapshot.Release
	if u.progress.Pending != nil {
		// Otherwise the unit would pass for healthy while it retries a failed hook.
		release = 0
	}
	if release == u.release || d.Dying {
		return nil
	}
	if err := u.client.Update(ctx, agentapi.UnitUpdate{Release: &release}); err != nil {
		return errors.Annotate(err, "cannot report the end of the refresh")
	}
	u.release = release
	return nil
}

// download streams a blob to path. If it fails, the file is not to be used.
func (u *Uniter) download(ctx context.Context, sha string, size int64, path string) error {
	model := u.config.Agent.CurrentConfig().Model.Id()
	response, err := u.config.Controller.HTTP(ctx, http.MethodGet, "/model/"+model+"/blobs/"+sha, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := verify(io.TeeReader(response.Body, file), sha, size); err != nil {
		return err
	}
	return file.Close()
}

func verify(content io.Reader, sha string, size int64) error {
	hash := sha256.New()
	if _, err := io.Copy(hash, io.LimitReader(content, size+1)); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != sha {
		return errors.Errorf("its SHA-256 is %s, not %s", got, sha)
	}
	return nil
}
