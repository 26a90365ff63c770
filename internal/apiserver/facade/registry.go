// Package facade is what API methods are written against: a registry that
// knows each method's types and who may call it, and the Context of a call.
//
// A method cannot be registered without saying who may call it, and the check
// runs before its arguments are even parsed.
package facade

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
)

// Scope is the kinds of connection on which a facade is served.
type Scope uint8

// The kinds of connection, which may be combined with |.
const (
	OnController Scope = 1 << iota
	OnModel
)

// Registry holds the facades. Fill it before it serves any call.
// Registering a name twice is a bug, and panics.
type Registry struct {
	facades   map[string]*Facade
	questions map[string]call
}

// NewRegistry returns a registry with no facades.
func NewRegistry() *Registry {
	return &Registry{facades: map[string]*Facade{}, questions: map[string]call{}}
}

// Facade is a named set of methods, served alike at each of its versions.
type Facade struct {
	name     string
	scope    Scope
	versions []int
	methods  map[string]method
}

type method struct {
	who  Role
	call call
	args reflect.Type
	// watch is nil for any other method.
	watch *watchMethod
}

type call func(context.Context, *Context, json.RawMessage) (any, error)

// Facade adds a facade with no methods.
func (r *Registry) Facade(name string, scope Scope, versions ...int) *Facade {
	if r.facades[name] != nil {
		panic("facade " + name + " is registered twice")
	}
	f := &Facade{name: name, scope: scope, versions: versions, methods: map[string]method{}}
	r.facades[name] = f
	return f
}

// Method adds a method that takes an A and returns an R, which must encode as
// a JSON object. A caller needs any one of the roles in who.
func Method[A, R any](f *Facade, name string, who Role, fn func(context.Context, *Context, A) (R, error)) {
	if _, taken := f.methods[name]; taken {
		panic("method " + f.name + "." + name + " is registered twice")
	}
	full := f.name + "." + name
	f.methods[name] = method{who: who, args: reflect.TypeFor[A](), call: func(ctx context.Context, c *Context, raw json.RawMessage) (any, error) {
		var args A
		parse := func() (any, error) {
			if len(raw) > 0 {
				if err := json.Unmarshal(raw, &args); err != nil {
					return nil, errors.NewBadRequest(nil, fmt.Sprintf("cannot parse the arguments of %s: %v", full, err))
				}
			}
			return args, nil
		}
		return c.Serve(ctx, Request{Name: full, Who: who, Args: parse}, func(ctx context.Context, c *Context) (any, error) { return fn(ctx, c, args) })
	}}
}

type nothing struct{}

// Action adds a method that returns nothing.
func Action[A any](f *Facade, name string, who Role, fn func(context.Context, *Context, A) error) {
	Method(f, name, who, func(ctx context.Context, c *Context, args A) (nothing, error) { return nothing{}, fn(ctx, c, args) })
}

// Query adds a method that takes nothing.
func Query[R any](f *Facade, name string, who Role, fn func(context.Context, *Context) (R, error)) {
	Method(f, name, who, func(ctx context.Context, c *Context, _ nothing) (R, error) { return fn(ctx, c) })
}

// Trigger adds a method that takes and returns nothing.
func Trigger(f *Facade, name string, who Role, fn func(context.Context, *Context) error) {
	Action(f, name, who, func(ctx context.Context, c *Context, _ nothing) error { return fn(ctx, c) })
}

// Call runs a method, if it exists on c's kind of connection and c's caller may call it.
func (r *Registry) Call(ctx context.Context, c *Context, facade string, version int, name string, args json.RawMessage) (any, error) {
	f := r.facades[facade]
	if f == nil {
		return nil, errors.NotImplementedf("facade %.64q", facade)
	}
	if !slices.Contains(f.versions, version) {
		return nil, errors.NotImplementedf("version %d of facade %s", version, facade)
	}
	m, ok := f.methods[name]
	if !ok {
		return nil, errors.NotImplementedf("method %.64q of facade %s", name, facade)
	}
	if f.scope&c.scope() == 0 {
		route := "a model, at /model/UUID/api"
		if f.scope == OnController {
			route = "the controller, at /api"
		}
		return nil, errors.NewNotSupported(nil, fmt.Sprintf("cannot use facade %s here: it needs a connection to %s", facade, route))
	}
	return m.call(ctx, c, args)
}

// Has reports whether a method is registered.
func (r *Registry) Has(facade, method string) bool {
	f := r.facades[facade]
	return f != nil && f.methods[method].call != nil
}

// Offered lists the facades that are meant for c's kind of caller and connection.
// A user sees them all whatever their access, so that a call is refused by
// the controller, with a reason, and not by their client library.
func (r *Registry) Offered(c *Context) []params.FacadeVersions {
	roles := c.Caller.Roles
	if c.Caller.Is(User) {
		roles = ^Agent
	}
	var offered []params.FacadeVersions
	for _, name := range slices.Sorted(maps.Keys(r.facades)) {
		f := r.facades[name]
		var who Role
		for _, m := range f.methods {
			who |= m.who
		}
		if f.scope&c.scope() != 0 && who&roles != 0 {
			offered = append(offered, params.FacadeVersions{Name: name, Versions: f.versions})
		}
	}
	return offered
}

// MethodInfo describes a registered method.
type MethodInfo struct {
	Facade, Name string
	Versions     []int
	Scope        Scope
	Args         reflect.Type
}

// Methods lists every method, in order of facade and name.
func (r *Registry) Methods() []MethodInfo {
	var all []MethodInfo
	for _, f := range r.facades {
		for name, m := range f.methods {
			all = append(all, MethodInfo{Facade: f.name, Name: name, Versions: f.versions, Scope: f.scope, Args: m.args})
		}
	}
	slices.SortFunc(all, func(a, b MethodInfo) int {
		return cmp.Or(cmp.Compare(a.Facade, b.Facade), cmp.Compare(a.Name, b.Name))
	})
	return all
}
