package apiserver

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/state"
)

// charmURLHeader has the URL that a client wants for a charm, and in the reply the one that it got.
const charmURLHeader = "Juju-Curl"

// uploadCharm takes a charm as python-libjuju and our own client send it.
func uploadCharm(c *facade.Context, w http.ResponseWriter, r *http.Request) error {
	series := r.URL.Query().Get("series")
	if series == "None" {
		// That is how python-libjuju spells no series.
		series = ""
	}
	return addCharm(c, w, r, series, func(*charm.Charm, string) error { return nil })
}

// inHyphenatedModel serves a path that starts with /model-UUID/, which a pattern cannot spell.
func inHyphenatedModel(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		uuid, ok := strings.CutPrefix(r.PathValue("model"), "model-")
		if !ok || uuid == "" {
			http.NotFound(w, r)
			return
		}
		r.SetPathValue("model", uuid)
		next.ServeHTTP(w, r)
	})
}

// putCharm takes a charm as Juju's Go client sends it, under its name and the start of its hash.
func putCharm(c *facade.Context, w http.ResponseWriter, r *http.Request) error {
	wanted, err := charm.ParseURL(r.Header.Get(charmURLHeader))
	if err != nil || wanted.Schema != charm.SchemaLocal {
		return errors.NewBadRequest(nil, "cannot add the charm: the "+charmURLHeader+" header must have a URL such as local:web-0")
	}
	return addCharm(c, w, r, wanted.Series, func(declared *charm.Charm, sha256 string) error {
		if object := declared.Meta.Name + "-" + sha256[:7]; object != r.PathValue("object") || declared.Meta.Name != wanted.Name {
			return errors.NewBadRequest(nil, fmt.Sprintf("it is %s, but was sent as %.100s, for %s", object, r.PathValue("object"), wanted))
		}
		declared.Revision = max(declared.Revision, wanted.Revision)
		return nil
	})
}

// addCharm adds the zip in the request's body to the model, if accept does not
// object. A charm that fails its checks leaves nothing behind.
func addCharm(c *facade.Context, w http.ResponseWriter, r *http.Request, series string, accept func(declared *charm.Charm, sha256 string) error) error {
	if _, known := charm.SeriesBase(series); series != "" && !known {
		return errors.NewBadRequest(nil, fmt.Sprintf("cannot add the charm: %.64q is not an Ubuntu series", series))
	}
	if r.ContentLength > charm.MaxArchiveSize {
		return errors.NewQuotaLimitExceeded(nil, "cannot add the charm: it is over the limit of "+humanize.IBytes(charm.MaxArchiveSize))
	}

	staged, err := c.Blobs.Stage(steady{r.Body, http.NewResponseController(w).SetReadDeadline}, charm.MaxArchiveSize)
	if err != nil {
		return errors.Annotate(err, "cannot add the charm")
	}
	defer staged.Discard()
	declared, err := readCharm(staged.Path, staged.Size)
	if err == nil {
		err = accept(declared, staged.SHA256)
	}
	if err == nil {
		err = staged.Commit()
	}
	if err != nil {
		return errors.Annotate(err, "cannot add the charm")
	}
	added, err := c.Model.AddCharm(r.Context(), state.CharmArgs{Charm: declared, Series: series, SHA256: staged.SHA256, Size: staged.Size})
	if err != nil {
		return errors.Trace(err)
	}
	w.Header().Set(charmURLHeader, added.URL)
	writeJSON(w, http.StatusOK, params.CharmsResponse{CharmURL: added.URL})
	return nil
}

func readCharm(path string, size int64) (*charm.Charm, error) {
	archive, err := os.Open(path)
	if err != nil {
		return nil, errors.Trace(err)
	}
	defer archive.Close()
	return charm.ReadZip(archive, size)
}

// downloadBlob serves a blob that the model refers to. All models share one
// blob store, so knowing a hash must not be enough.
func downloadBlob(c *facade.Context, w http.ResponseWriter, r *http.Request) error {
	sha := r.PathValue("sha256")
	owned, err := state.ReadModel(r.Context(), c.Model, func(v state.ModelView) (bool, error) { return v.HasBlob(sha), nil })
	if err != nil {
		return errors.Trace(err)
	}
	if !owned {
		return errors.NotFoundf("blob %.64q", sha)
	}
	return sendBlob(c, w, sha)
}

func sendBlob(c *facade.Context, w http.ResponseWriter, sha string) error {
	blob, err := c.Blobs.Open(sha)
	if err != nil {
		return errors.Trace(err)
	}
	defer blob.Close()
	info, err := blob.Stat()
	if err != nil {
		return errors.Trace(err)
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(info.Size(), 10))
	if _, err := io.Copy(w, steady{blob, http.NewResponseController(w).SetWriteDeadline}); err != nil {
		// The peer can tell from the length.
		c.Logger.Debugf("cannot send blob %s to %s: %v", sha, c.Caller.Tag, err)
	}
	return nil
}
