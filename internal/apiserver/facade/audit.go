package facade

import (
	"context"
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/audit"
	"github.com/grigri-dev/grigri/internal/doctor"
	"github.com/grigri-dev/grigri/internal/store"
)

// Request is a method or route, as called.
type Request struct {
	// Name is such as "Application.Deploy" or "POST /register".
	Name string
	// Who may make it.
	Who Role
	// Args returns the decoded arguments. It is called once the caller is admitted, and may be nil.
	Args func() (any, error)
}

// privileged reports whether the request is audited even if it writes nothing
// to the store. That is so of all that needs more than read access, but for
// the few things that only look, and that clients repeat.
func (r Request) privileged() bool {
	switch r.Name {
	case "GET " + doctor.Route, "AuditLog.Read", "Bundles.Check", "Controller.AllModels", "Engines.Report", "Migration.Progress", "ModelManager.ModelDefaultsForClouds":
		return false
	}
	return r.Who&(User|ModelReader) == 0
}

// Serve is the one way in to every method and route. It runs fn While the
// caller may, and puts a user's request in the audit log if it is privileged or
// as soon as it writes to the store, so that no method has to remember to.
func (c *Context) Serve(ctx context.Context, request Request, fn func(context.Context, *Context) (any, error)) (result any, err error) {
	admitted := false
	err = c.While(ctx, request.Who, func(ctx context.Context, c *Context) (err error) {
		admitted = true
		var args any
		if request.Args != nil {
			if args, err = request.Args(); err != nil {
				return err
			}
		}
		if !c.byUser() {
			result, err = fn(ctx, c)
			return err
		}
		end := func(any, *params.Error) {}
		begin := sync.OnceFunc(func() { end = c.Audit.Begin(c.auditRequest(request.Name, args)) })
		if request.privileged() {
			begin()
		}
		result, err = fn(store.BeforeWrite(ctx, begin), c)
		end(result, WireError(err))
		return err
	})
	if !admitted && c.byUser() && errors.Is(err, errors.Unauthorized) && request.privileged() {
		c.Audit.Refused(c.auditRequest(request.Name, nil))
	}
	return result, err
}

func (c *Context) auditRequest(name string, args any) audit.Request {
	return audit.Request{User: c.Caller.Tag.Id(), Source: c.Caller.Source, ModelUUID: c.ModelUUID, Call: name, Args: args}
}
