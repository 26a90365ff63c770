package cli

import (
	"context"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/bundle"
)

// exportToDirectory writes a bundle that needs nothing of the model that it came from.
func (inv *invocation) exportToDirectory(ctx context.Context, conn modelConn, dir string, withDefaults bool) error {
	var model bundle.Model
	if err := conn.Call(ctx, "Bundles", 1, "Model", nil, &model); err != nil {
		return err
	}
	text, files, err := model.ExportWithFiles(withDefaults)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return errors.Annotate(err, "cannot write the bundle")
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !filepath.IsLocal(name) {
			return errors.Errorf("cannot download %q: it would leave the directory", name)
		}
		inv.doing("Downloading %s", name)
		if err := saveBlob(ctx, conn, files[name], filepath.Join(dir, name)); err != nil {
			return errors.Annotatef(err, "cannot download %s", name)
		}
	}
	// It comes last, so that an export that is cut short leaves no bundle with missing files.
	err = replaceFile(filepath.Join(dir, bundle.FileName), 0o600, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
	return errors.Annotate(err, "cannot write the bundle")
}

func saveBlob(ctx context.Context, conn modelConn, sha256, path string) error {
	response, err := conn.HTTP(ctx, http.MethodGet, "/model/"+conn.ModelTag().Id()+"/blobs/"+sha256, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return replaceFile(path, 0o600, func(w io.Writer) error {
		got, err := bundle.Hash(io.TeeReader(response.Body, w))
		if err == nil && got != sha256 {
			err = errors.Errorf("its SHA-256 is %s, not %s", got, sha256)
		}
		return err
	})
}

// replaceFile leaves the path alone unless write succeeds.
func replaceFile(path string, mode os.FileMode, write func(io.Writer) error) error {
	pending, err := renameio.NewPendingFile(path, renameio.WithPermissions(mode), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = pending.Cleanup() }()
	if err := write(pending); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
