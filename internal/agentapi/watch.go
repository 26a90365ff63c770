// Package agentapi is the protocol between agents and their controller: the
// wire types, and a typed client for each agent facade.
//
// Agents one release behind must still connect, so a released type only gains
// optional fields; anything else needs a new facade version.
package agentapi

import (
	"context"

	"github.com/juju/errors"
)

// Version is the version of every agent facade.
const Version = 1

// Caller makes one API call. *api.Conn is one.
type Caller interface {
	Call(ctx context.Context, facade string, version int, method string, args, result any) error
}

// WatchArgs asks for a value as soon as it differs from the one last seen.
// Watching is a long poll with no state on the controller, so it resumes on a
// new connection, or another controller, in one call.
type WatchArgs struct {
	// Token comes from the last Watched reply. Empty asks for the value at once.
	Token string `json:"token,omitempty"`
}

// Watched is a value with the token that identifies its content.
type Watched[T any] struct {
	Token string `json:"token"`
	Value T      `json:"value"`
}

// Watch returns the watched value once its token is not the given one.
type Watch[T any] func(ctx context.Context, token string) (Watched[T], error)

// Each calls fn with the current value and then with each new one, until ctx
// ends or something fails. Values that come and go while fn runs are skipped.
func (watch Watch[T]) Each(ctx context.Context, fn func(T) error) error {
	var token string
	for {
		next, err := watch(ctx, token)
		if err != nil {
			return errors.Trace(err)
		}
		if err := fn(next.Value); err != nil {
			return errors.Trace(err)
		}
		token = next.Token
	}
}

// facade is the base of the typed clients.
type facade struct {
	caller Caller
	name   string
}

// do calls a method that returns nothing.
func (f facade) do(ctx context.Context, method string, args any) error {
	return f.caller.Call(ctx, f.name, Version, method, args, nil)
}

// ask calls a method that returns a T.
func ask[T any](ctx context.Context, f facade, method string, args any) (T, error) {
	var result T
	err := f.caller.Call(ctx, f.name, Version, method, args, &result)
	return result, err
}

func watch[T any](f facade, method string) Watch[T] {
	if shared := sharedWatch[T](f, method); shared != nil {
		return shared
	}
	return func(ctx context.Context, token string) (Watched[T], error) {
		return ask[Watched[T]](ctx, f, method, WatchArgs{Token: token})
	}
}
