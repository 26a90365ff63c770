// Package api is the Go client of a controller.
//
// A Conn is one logged-in connection, to the controller itself or to one of
// its models. It trusts only the controller's own CA, notices within a minute
// that the other end has frozen (within 8 seconds if there are other controllers),
// and never reconnects: once it is broken, open another.
package api

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/rpc"
	"github.com/grigri-dev/grigri/names"
)

// ErrBroken marks a call that failed because its connection was lost or
// closed. The call may or may not have taken effect.
const ErrBroken errors.ConstError = rpc.ErrBroken

const (
	pingPeriod  = 15 * time.Second
	pingTimeout = 30 * time.Second
	// Pings are most of what an idle fleet costs, and a unit's carry no news of its host.
	unitPingPeriod = 30 * time.Second

	// With another controller to go to, pings are more frequent, and one that is
	// late sets off a check on a new connection, behind which no long message waits.
	sparePingPeriod = 3 * time.Second
	sparePingLate   = 2 * time.Second
	checkTimeout    = 3 * time.Second
)

// Conn is a logged-in connection. It is safe for concurrent use.
type Conn struct {
	info   Info
	opts   DialOpts
	addr   string
	rpc    *rpc.Client
	http   *http.Client
	login  params.LoginResult
	pinger sync.WaitGroup
	// pingArgs is nil until PingWith.
	pingArgs atomic.Pointer[func() any]
}

// Call calls a method, sending args and decoding the response into result;
// either may be nil. A refusal is a *params.Error. If ctx ends first, the
// controller abandons the call too, though a write may already have applied.
func (c *Conn) Call(ctx context.Context, facade string, version int, method string, args, result any) error {
	return c.rpc.Call(ctx, facade, version, method, args, result)
}

// Broken is closed once the connection is lost or closed.
func (c *Conn) Broken() <-chan struct{} { return c.rpc.Context().Done() }

// Err is nil until Broken is closed. Then it is ErrBroken, with the reason.
func (c *Conn) Err() error { return context.Cause(c.rpc.Context()) }

// Close ends the connection and whatever is in progress on it. It may be called again.
func (c *Conn) Close() error {
	c.rpc.Close()
	c.pinger.Wait()
	return nil
}

// Addr returns the host:port that answered.
func (c *Conn) Addr() string { return c.addr }

// ModelTag returns the connection's model, which is zero on a controller connection.
func (c *Conn) ModelTag() names.ModelTag { return c.info.ModelTag }

// AuthTag returns who logged in.
func (c *Conn) AuthTag() names.Tag { return c.info.Tag }

// LoginResult returns what the controller said at login. Do not change what it points to.
func (c *Conn) LoginResult() params.LoginResult { return c.login }

// PingWith pings now, and has that ping and each later one carry what args then
// returns. It lets an agent report regularly with no call of its own.
func (c *Conn) PingWith(ctx context.Context, args func() any) {
	c.pingArgs.Store(&args)
	c.ping(ctx)
}

func (c *Conn) ping(ctx context.Context) {
	var args any
	if get := c.pingArgs.Load(); get != nil {
		args = (*get)()
	}
	_ = c.Call(ctx, "Pinger", 1, "Ping", args, nil)
}

// keepAlive tells the controller that this end lives, and breaks the
// connection if the controller does not answer. Any answer will do.
func (c *Conn) keepAlive(clk clock.Clock) {
	life := c.rpc.Context()
	interval, spare := pingPeriod, len(c.login.Servers) > 1
	if spare {
		interval = sparePingPeriod
	} else if c.info.Tag.Kind() == names.UnitTagKind {
		interval = unitPingPeriod
	}
	period := clk.NewTimer(interval)
	defer period.Stop()
	for {
		select {
		case <-life.Done():
			return
		case <-period.Chan():
		}
		overdue := clk.AfterFunc(pingTimeout, func() {
			c.rpc.Break(errors.Errorf("%s has not answered for %v", c.addr, pingTimeout))
		})
		waiting, answered := context.WithCancel(life)
		if spare {
			c.pinger.Go(func() { c.checkIfLate(waiting, clk) })
		}
		c.ping(life)
		answered()
		overdue.Stop()
		period.Reset(interval)
	}
}

// checkIfLate breaks the connection if, before ctx ends, its controller turns out to answer nobody.
func (c *Conn) checkIfLate(ctx context.Context, clk clock.Clock) {
	late := clk.NewTimer(sparePingLate)
	defer late.Stop()
	select {
	case <-ctx.Done():
		return
	case <-late.Chan():
	}
	check, cancel := context.WithCancel(ctx)
	defer cancel()
	defer clk.AfterFunc(checkTimeout, cancel).Stop()
	response, err := c.HTTP(check, http.MethodGet, "/health", nil)
	if err == nil {
		_ = response.Body.Close()
	} else if ctx.Err() == nil {
		c.rpc.Break(errors.Errorf("%s has stopped answering", c.addr))
	}
}
