package agentapi

import "context"

// Resumer is the client of the facade through which a controller finishes the
// jobs that take more than one transaction.
type Resumer struct{ facade }

// NewResumer returns a client of the Resumer facade.
func NewResumer(caller Caller) Resumer { return Resumer{facade{caller, "Resumer"}} }

// WatchJobs follows the ids of the unfinished jobs.
func (r Resumer) WatchJobs() Watch[[]string] { return watch[[]string](r.facade, "WatchJobs") }

// Resume finishes every unfinished job, and deletes records that have expired.
func (r Resumer) Resume(ctx context.Context) error { return r.do(ctx, "Resume", nil) }
