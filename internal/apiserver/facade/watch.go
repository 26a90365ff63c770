package facade

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/rpc"
	"github.com/grigri-dev/grigri/internal/state"
)

// Wait is an rpc.Wait in the terms of a method. It need not look whether ctx has ended.
type Wait interface {
	Check(ctx context.Context) (result any, done bool, err error)
	Close()
}

// Waiting adds a method whose answer is still to come. Its Wait outlasts the
// check of the caller's roles, so it is only for agents, whose roles never change.
func Waiting[A any](f *Facade, name string, who Role, begin func(context.Context, *Context, A) (Wait, error)) {
	if who&^Agent != 0 {
		panic("method " + f.name + "." + name + " would let a user wait unchecked")
	}
	Method(f, name, who, begin)
}

// Await adds a method that returns nothing, once holds is true.
func Await(f *Facade, name string, who Role, holds func(*Context, state.View) bool) {
	Waiting(f, name, who, func(ctx context.Context, c *Context, _ nothing) (Wait, error) {
		return condition{c.State.Subscribe(rpc.Waker(ctx)), c, holds}, nil
	})
}

type condition struct {
	state.Subscription
	c     *Context
	holds func(*Context, state.View) bool
}

func (w condition) Check(ctx context.Context) (_ any, done bool, _ error) {
	err := w.Read(ctx, func(v state.View) error {
		done = w.holds(w.c, v)
		return nil
	})
	return nil, done, err
}

// Watch adds a method that serves an agentapi.Watch[T]: it returns what read
// gives as soon as that differs from what the caller last saw. read runs again
// only when something that it read changes, and an error from it ends the call.
//
// The token is a hash of the value, so it holds on any controller.
func Watch[T any](f *Facade, name string, who Role, read func(*Context, state.View) (T, error)) {
	addWatch(f, name, who, &watchMethod{encode: func(c *Context, v state.View) ([]byte, error) {
		value, err := read(c, v)
		if err != nil {
			return nil, errors.Trace(err)
		}
		return json.Marshal(value)
	}})
}

// Combine adds to a facade a watch of several others, each named as "Facade.Method"
// and open to the same callers. Its value is an agentapi.Part for each, by name.
func (r *Registry) Combine(facade, name string, who Role, watches []string) {
	parts := make([]*watchMethod, len(watches))
	for i, watch := range watches {
		facadeName, methodName, _ := strings.Cut(watch, ".")
		m := r.facades[facadeName].methods[methodName]
		if parts[i] = m.watch; m.watch == nil || who&^m.who != 0 {
			panic(watch + " is no watch for the callers of " + name)
		}
	}
	addWatch(r.facades[facade], name, who, &watchMethod{encode: func(c *Context, v state.View) ([]byte, error) {
		all := make(map[string]agentapi.Part, len(parts))
		for i, part := range parts {
			value, err := part.encode(c, v)
			all[watches[i]] = agentapi.Part{Value: value, Error: WireError(err)}
		}
		return json.Marshal(all)
	}})
}

func addWatch(f *Facade, name string, who Role, method *watchMethod) {
	Waiting(f, name, who, func(ctx context.Context, c *Context, args agentapi.WatchArgs) (Wait, error) {
		p := c.Polls.take(method, args.Token)
		if p == nil {
			return &poll{subscription: c.State.Subscribe(rpc.Waker(ctx)), method: method, c: c, token: args.Token}, nil
		}
		p.subscription.SetWake(rpc.Waker(ctx))
		return p, nil
	})
	registered := f.methods[name]
	registered.watch = method
	f.methods[name] = registered
}

type watchMethod struct {
	encode func(*Context, state.View) ([]byte, error)
}

// poll is the Wait of a watch.
type poll struct {
	subscription state.Subscription
	method       *watchMethod
	c            *Context
	// token is that of the value which the caller has, or is being sent.
	token    string
	answered bool
}

func (p *poll) Check(ctx context.Context) (any, bool, error) {
	if !p.subscription.Stale() {
		return nil, false, nil
	}
	var value []byte
	err := p.subscription.Read(ctx, func(v state.View) (err error) {
		value, err = p.method.encode(p.c, v)
		return err
	})
	if err != nil {
		return nil, false, errors.Trace(err)
	}
	sum := sha256.Sum256(value)
	token := base64.RawURLEncoding.EncodeToString(sum[:16])
	if token == p.token {
		return nil, false, nil
	}
	p.token, p.answered = token, true
	return rpc.Encoded(slices.Concat([]byte(`{"token":"`+token+`","value":`), value, []byte("}"))), true, nil
}

func (p *poll) Close() {
	if !p.answered {
		p.subscription.Close()
		return
	}
	p.answered = false
	p.subscription.SetWake(nil)
	p.c.Polls.keep(p)
}

// Polls has the last poll that each watch answered on one connection. It is still
// subscribed, so the call that carries on from it need read nothing unless something has changed.
type Polls struct {
	mu       sync.Mutex
	answered []*poll
}

func (ps *Polls) keep(p *poll) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if i := slices.IndexFunc(ps.answered, func(old *poll) bool { return old.method == p.method }); i >= 0 {
		ps.answered[i].subscription.Close()
		ps.answered[i] = p
	} else {
		ps.answered = append(ps.answered, p)
	}
}

// take returns the poll that answered with the token, or nil.
func (ps *Polls) take(method *watchMethod, token string) *poll {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for i, p := range ps.answered {
		if p.method == method && p.token == token {
			ps.answered = slices.Delete(ps.answered, i, i+1)
			return p
		}
	}
	return nil
}

// Close follows the connection's last call.
func (ps *Polls) Close() {
	for _, p := range ps.answered {
		p.subscription.Close()
	}
}
