package apiserver

import (
	"crypto/sha512"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/clientfacades"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/state"
)

// uploadResource streams the request's body to the blob store, and makes it a
// pending resource or the application's own.
func uploadResource(c *facade.Context, w http.ResponseWriter, r *http.Request) error {
	application, name, pendingID := r.PathValue("application"), r.PathValue("name"), r.URL.Query().Get("pendingid")
	_, err := state.ReadModel(r.Context(), c.Model, func(v state.ModelView) (struct{}, error) {
		return struct{}{}, v.CheckSetResource(application, name, pendingID)
	})
	var resource state.Resource
	if err == nil {
		resource, err = storeResource(c, w, r)
	}
	if err != nil {
		return errors.Annotatef(err, "cannot upload resource %.64q", name)
	}
	resource.Name = name
	if err := c.Model.SetResource(r.Context(), application, pendingID, resource); err != nil {
		return errors.Trace(err)
	}
	reply := params.ResourceUpload{Resource: clientfacades.WireResource(application, name, charm.Resource{}, resource)}
	reply.Resource.PendingID, reply.Resource.Timestamp = pendingID, c.Clock.Now().UTC()
	w.Header().Set("Content-Type", "application/json")
	// A peer that has gone cannot be told so.
	_ = json.NewEncoder(w).Encode(reply)
	return nil
}

// storeResource keeps the body only if it has the hash that the request declares.
func storeResource(c *facade.Context, w http.ResponseWriter, r *http.Request) (state.Resource, error) {
	want := strings.ToLower(r.Header.Get("Content-Sha384"))
	switch {
	case len(want) != 2*sha512.Size384:
		return state.Resource{}, errors.NewBadRequest(nil, "the Content-Sha384 header must have the content's SHA-384, in hex")
	case r.ContentLength > charm.MaxResourceSize:
		return state.Resource{}, errors.NewQuotaLimitExceeded(nil, "it is over the limit of "+humanize.IBytes(charm.MaxResourceSize))
	}
	hash := sha512.New384()
	staged, err := c.Blobs.Stage(io.TeeReader(steady{r.Body, http.NewResponseController(w).SetReadDeadline}, hash), charm.MaxResourceSize)
	if err != nil {
		return state.Resource{}, err
	}
	defer staged.Discard()
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return state.Resource{}, errors.NewBadRequest(nil, fmt.Sprintf("its SHA-384 is %s, not %s\nThe file may have changed while it was sent.", got, want))
	}
	return state.Resource{
		SHA256: staged.SHA256, SHA384: want, Size: staged.Size, Origin: params.ResourceOriginUpload, Username: c.Caller.Tag.Id(),
	}, staged.Commit()
}

func downloadResource(c *facade.Context, w http.ResponseWriter, r *http.Request) error {
	application, err := state.ReadModel(r.Context(), c.Model, func(v state.ModelView) (state.Application, error) {
		return v.Application(r.PathValue("application"))
	})
	if err != nil {
		return errors.Trace(err)
	}
	resource, attached := application.Resources[r.PathValue("name")]
	if !attached {
		return errors.NotFoundf("resource %.64q", r.PathValue("name"))
	}
	w.Header().Set("Content-Sha384", resource.SHA384)
	return sendBlob(c, w, resource.SHA256)
}
