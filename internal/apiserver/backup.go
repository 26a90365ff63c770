package apiserver

import (
	"net/http"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/backup"
	"github.com/grigri-dev/grigri/internal/store"
)

// sendBackup streams an archive, and so needs no room on the controller's disk.
func sendBackup(c *facade.Context, w http.ResponseWriter, r *http.Request) error {
	var archive *backup.Writer
	begin := func(manifest backup.Manifest) (err error) {
		manifest.Version, manifest.Created, manifest.CreatedBy = version.Current(), c.Clock.Now().UTC().Truncate(time.Second), c.Caller.Tag.Id()
		keys := backup.Keys{CACert: c.CACert, CAPrivateKey: c.Keys.CAPrivateKey, SystemIdentity: c.Keys.SystemIdentity}
		w.Header().Set("Content-Type", "application/gzip")
		archive, err = backup.NewWriter(steadyWriter{w}, backup.Header{Manifest: manifest, Keys: keys})
		return err
	}
	blobs, err := c.State.Backup(r.Context(), begin, func(item store.Item) error { return archive.AddItem(item) })
	if archive == nil {
		return errors.Trace(err)
	}
	for _, sha := range blobs {
		if err == nil {
			err = addBlob(c, archive, sha)
		}
	}
	if err == nil {
		err = archive.Close()
	}
	if err != nil {
		c.Logger.Warningf("cannot send a backup to %s: %v", c.Caller.Tag.Id(), err)
		// If even this cannot be sent, the peer finds the archive truncated.
		_ = archive.Abort(err)
	}
	return nil
}

func addBlob(c *facade.Context, archive *backup.Writer, sha string) error {
	blob, err := c.Blobs.Open(sha)
	if err != nil {
		return errors.Trace(err)
	}
	defer blob.Close()
	info, err := blob.Stat()
	if err != nil {
		return errors.Trace(err)
	}
	return archive.AddBlob(sha, info.Size(), blob)
}

// steadyWriter is steady for a reply that is made as it is sent.
type steadyWriter struct{ w http.ResponseWriter }

func (s steadyWriter) Write(p []byte) (int, error) {
	if err := http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(transferTimeout)); err != nil {
		return 0, err
	}
	return s.w.Write(p)
}
