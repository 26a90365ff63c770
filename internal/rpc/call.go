package rpc

import (
	"context"
	"sync/atomic"

	"github.com/grigri-dev/grigri/api/params"
)

// Wait is a result that stands for one still to come. Its call has no goroutine
// until it is woken, so a connection can keep many open at little cost.
type Wait interface {
	// Check is called at once, and again after each call of the Waker, until it is
	// done. Calls never overlap. It must be done once ctx has ended.
	Check(ctx context.Context) (result any, done bool, failure *params.Error)
	// Close follows the last Check.
	Close()
}

// Encoded is a result that is already JSON.
type Encoded []byte

// The stages of a call.
const (
	running int32 = iota
	// roused is running, with a wake that came meanwhile.
	roused
	asleep
)

// call is a request in progress.
type call struct {
	server *server
	ctx    context.Context
	cancel context.CancelFunc
	req    Request
	size   int
	// wait is set once the handler has returned one.
	wait       Wait
	stage      atomic.Int32
	afterReply []func()
}

type callKey struct{}

func callOf(ctx context.Context) *call {
	c, _ := ctx.Value(callKey{}).(*call)
	return c
}

// ObjectID returns the ID of the request that ctx was made for.
func ObjectID(ctx context.Context) string {
	if c := callOf(ctx); c != nil {
		return c.req.ID
	}
	return ""
}

// AfterReply runs fn once the reply to ctx's request has been sent or has failed
// to be, or at once if there is no such request. Only the handler's own goroutine may call it.
func AfterReply(ctx context.Context, fn func()) {
	if c := callOf(ctx); c != nil {
		c.afterReply = append(c.afterReply, fn)
	} else {
		fn()
	}
}

// Waker returns a function that has the Wait of ctx's request checked again.
// It never blocks, and does nothing once the call has ended.
func Waker(ctx context.Context) func() { return callOf(ctx).wake }

func (c *call) wake() {
	for {
		if c.stage.CompareAndSwap(asleep, running) {
			everyone.take(c)
			return
		}
		if c.stage.CompareAndSwap(running, roused) || c.stage.Load() == roused {
			return
		}
	}
}

// abandon ends the call's context, and has it notice.
func (c *call) abandon() {
	c.cancel()
	c.wake()
}

// run takes the call as far as it can go: to its reply, or to sleep.
func (c *call) run() {
	for {
		c.stage.Store(running)
		if data := c.server.advance(c); data != nil {
			c.server.finish(c, data)
			return
		}
		if c.stage.CompareAndSwap(running, asleep) {
			return
		}
	}
}
