package apiserver

import (
	"net/http"
	"os"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentbin"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
)

// uploadTools takes the agent's archive for one version and architecture. All models share it.
func uploadTools(c *facade.Context, w http.ResponseWriter, r *http.Request) error {
	offered, err := version.ParseBinary(r.PathValue("version"))
	if err != nil {
		return errors.Trace(err)
	}
	staged, err := c.Blobs.Stage(steady{r.Body, http.NewResponseController(w).SetReadDeadline}, agentbin.MaxSize)
	if err != nil {
		return errors.Annotatef(err, "cannot add the agent %s", offered)
	}
	defer staged.Discard()
	if sent := r.URL.Query().Get("sha256"); sent != staged.SHA256 {
		err = errors.NewBadRequest(errors.Errorf("%s, not %.64q", staged.SHA256, sent), "its SHA-256")
	} else if err = checkTools(staged.Path); err == nil {
		err = staged.Commit()
	}
	if err != nil {
		return errors.Annotatef(err, "cannot add the agent %s", offered)
	}
	if err := c.State.OfferAgentBinary(r.Context(), tools.Tools{Version: offered, SHA256: staged.SHA256, Size: staged.Size}); err != nil {
		return errors.Trace(err)
	}
	writeJSON(w, http.StatusOK, params.CharmsResponse{})
	return nil
}

func checkTools(path string) error {
	archive, err := os.Open(path)
	if err != nil {
		return errors.Trace(err)
	}
	defer archive.Close()
	return agentbin.Check(archive)
}
