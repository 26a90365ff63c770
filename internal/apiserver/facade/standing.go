package facade

import (
	"context"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/store"
)

// ErrShutOut marks the refusal of a user who could no longer log in as they did.
const ErrShutOut = errors.ConstError("shut out")

// quorumRetry is how often a request in progress looks for a lost quorum, to check its user again.
const quorumRetry = time.Second

// UserRoles returns what a user's login is worth now, in a model or, if
// modelUUID is empty, on the controller.
func UserRoles(v state.View, name string, login state.Login, modelUUID string) (Role, error) {
	shutOut := errors.WithType(ErrPermission, ErrShutOut)
	user, err := v.User(name)
	if err != nil || !user.Honours(login) || !user.Access.Allows(state.LoginAccess) {
		return 0, shutOut
	}
	roles := User
	if user.Access.Allows(state.SuperuserAccess) {
		roles |= Superuser
	}
	if modelUUID == "" {
		return roles, nil
	}
	switch v.ModelAccess(name, modelUUID) {
	case state.AdminAccess:
		return roles | ModelAdmin | ModelWriter | ModelReader, nil
	case state.WriteAccess:
		return roles | ModelWriter | ModelReader, nil
	case state.ReadAccess:
		return roles | ModelReader, nil
	}
	if _, err := v.In(modelUUID); err != nil {
		return 0, err
	}
	return 0, shutOut
}

// While runs fn if the caller has one of the roles in who. A user's roles are
// read afresh for it. Once they no longer suffice it can commit nothing, and
// its context ends with a cause that is errors.Unauthorized.
func (c *Context) While(ctx context.Context, who Role, fn func(context.Context, *Context) error) error {
	ctx = state.ForCaller(ctx, c.byUser())
	if !c.byUser() {
		if !c.Caller.Is(who) {
			return ErrPermission
		}
		return fn(ctx, c)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var follower sync.WaitGroup
	defer follower.Wait()
	defer cancel(nil)
	admitted := make(chan Role, 1)
	follower.Go(func() { cancel(c.follow(ctx, who, admitted)) })

	current := *c
	select {
	case current.Caller.Roles = <-admitted:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	err := fn(state.Requiring(ctx, func(v state.View) error { return c.stillHas(v, who) }), &current)
	if cause := context.Cause(ctx); cause != nil && (errors.Is(err, context.Canceled) || errors.Is(err, cause)) {
		return cause
	}
	return err
}

func (c *Context) byUser() bool { return c.Caller.Login.ID != "" }

func (c *Context) rolesAmong(v state.View, who Role) (Role, error) {
	roles, err := UserRoles(v, c.Caller.Tag.Id(), c.Caller.Login, c.ModelUUID)
	if err == nil && roles&who == 0 {
		return 0, ErrPermission
	}
	return roles, err
}

// stillHas lets a request outlast its model, whose end a watcher has yet to report.
func (c *Context) stillHas(v state.View, who Role) error {
	if _, err := c.rolesAmong(v, who); !errors.Is(err, state.ErrModelNotFound) {
		return err
	}
	return nil
}

// follow sends the user's roles once they are seen to suffice, and returns when they do not.
func (c *Context) follow(ctx context.Context, who Role, admitted chan<- Role) error {
	running := false
	for {
		err := c.State.Watch(ctx, func(v state.View) (bool, error) {
			if running {
				return false, c.stillHas(v, who)
			}
			roles, err := c.rolesAmong(v, who)
			if running = err == nil; running {
				admitted <- roles
			}
			return false, err
		})
		// A stream of the log is at its most useful when quorum has just gone.
		if !running || !errors.Is(err, store.ErrNoQuorum) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.Clock.After(quorumRetry):
		}
	}
}
