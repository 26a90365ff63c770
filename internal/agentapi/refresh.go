package agentapi

import "context"

// ResourceRef identifies a resource's content, served at /model/UUID/blobs/SHA256.
type ResourceRef struct {
	Filename string `json:"filename"`
	// SHA256 is empty if nothing has been attached.
	SHA256 string `json:"sha256,omitempty"`
	Size   int64  `json:"size,omitempty"`
}

// ResourceArgs names the content of a resource.
type ResourceArgs struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
}

// NoteResource reports that the unit has fetched a resource.
func (u Uniter) NoteResource(ctx context.Context, name, sha256 string) error {
	return u.do(ctx, "NoteResource", ResourceArgs{Name: name, SHA256: sha256})
}

// Refresher is the client of the facade that drives rolling refreshes.
type Refresher struct{ facade }

// NewRefresher returns a client of the Refresher facade.
func NewRefresher(caller Caller) Refresher { return Refresher{facade{caller, "Refresher"}} }

// Watch follows the descriptions of the steps that are due.
func (r Refresher) Watch() Watch[[]string] { return watch[[]string](r.facade, "Watch") }

// Advance takes the steps that are due.
func (r Refresher) Advance(ctx context.Context) error { return r.do(ctx, "Advance", nil) }
