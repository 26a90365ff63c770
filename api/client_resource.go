package api

import (
	"context"
	"crypto/sha512"
	"encoding/hex"
	"io"
	"net/http"
	"net/url"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/names"
)

var resourcesFacade = clientFacade{"Resources", 3}

// AddPendingResources returns an id for each resource, for UploadResource and then Deploy or SetCharm.
func (c *Conn) AddPendingResources(ctx context.Context, args params.AddPendingResourcesArgs) ([]string, error) {
	result, err := callFor[params.AddPendingResourcesResult](ctx, c, resourcesFacade, "AddPendingResources", args)
	return expectResults(result.PendingIDs, len(args.Resources), err)
}

// ListResources returns the resources of an application and of its units.
func (c *Conn) ListResources(ctx context.Context, application names.ApplicationTag) (params.ResourcesResult, error) {
	args := params.Entities{Entities: []params.Entity{{Tag: application.String()}}}
	result, err := callFor[params.ResourcesResults](ctx, c, resourcesFacade, "ListResources", args)
	results, err := expectResults(result.Results, 1, err)
	if err != nil {
		return params.ResourcesResult{}, err
	}
	if results[0].Error != nil {
		return params.ResourcesResult{}, results[0].Error
	}
	return results[0], nil
}

// UploadResource streams a resource's content, which it reads twice: first for the hash
// that the controller checks. With no pendingID it replaces the application's resource.
func (c *Conn) UploadResource(ctx context.Context, application, name, pendingID string, content io.ReaderAt, size int64) error {
	hash := sha512.New384()
	if _, err := io.Copy(hash, io.NewSectionReader(content, 0, size)); err != nil {
		return errors.Annotatef(err, "cannot read resource %q", name)
	}
	path := c.info.path("applications/" + url.PathEscape(application) + "/resources/" + url.PathEscape(name))
	req, err := http.NewRequest(http.MethodPut, "https://"+c.addr+path+"?pendingid="+url.QueryEscape(pendingID), io.NewSectionReader(content, 0, size))
	if err != nil {
		return errors.Trace(err)
	}
	req.ContentLength = size
	req.Header.Set("Content-Type", "application/octet-stream")
	req.Header.Set("Content-Sha384", hex.EncodeToString(hash.Sum(nil)))
	req.Header.Set("Expect", "100-continue")
	resp, err := c.do(ctx, req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}
