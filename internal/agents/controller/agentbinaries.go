package controller

import (
	"context"
	"os"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/internal/agentbin"
	"github.com/grigri-dev/grigri/internal/blobstore"
	"github.com/grigri-dev/grigri/internal/state"
)

// keepAgentBinaries moves the archives that bootstrap uploaded into the blob store.
func keepAgentBinaries(ctx context.Context, st *state.State, dataDir string) error {
	versions, err := agentbin.Uploaded(dataDir)
	if err != nil || len(versions) == 0 {
		return errors.Trace(err)
	}
	blobs, err := blobstore.Open(blobDir(dataDir))
	if err != nil {
		return errors.Trace(err)
	}
	for _, v := range versions {
		archive, err := os.Open(agentbin.UploadPath(dataDir, v))
		if err != nil {
			return errors.Trace(err)
		}
		blob, err := blobs.Put(archive, agentbin.MaxSize)
		_ = archive.Close()
		if err != nil {
			return errors.Annotatef(err, "cannot keep the agent %s", v)
		}
		if err := st.AddAgentBinary(ctx, tools.Tools{Version: v, SHA256: blob.SHA256, Size: blob.Size}); err != nil {
			return errors.Trace(err)
		}
	}
	return errors.Trace(os.RemoveAll(agentbin.UploadDir(dataDir)))
}
