package rpc

import (
	"context"
	"encoding/json"
	"io"
	"strconv"
	"sync"

	"github.com/coder/websocket"
	"github.com/juju/errors"
)

// ErrBroken marks a call that failed because its connection was lost or
// closed. The call may or may not have taken effect.
const ErrBroken = errors.ConstError("connection to the controller is broken")

// maxReply leaves room for the status of a very large model.
const maxReply = 256 << 20

// Client makes calls over one websocket. It is safe for concurrent use.
type Client struct {
	ws    *websocket.Conn
	life  context.Context
	end   context.CancelCauseFunc
	loops sync.WaitGroup
	// queued wakes the one goroutine that writes. Callers never write for
	// themselves, since a write cut short by their ctx would end the connection.
	queued chan struct{}

	mu      sync.Mutex
	lastID  uint64
	outbox  [][]byte
	waiting map[uint64]chan<- answer
}

// NewClient takes over ws until Close.
func NewClient(ws *websocket.Conn) *Client {
	ws.SetReadLimit(maxReply)
	c := &Client{ws: ws, queued: make(chan struct{}, 1), waiting: map[uint64]chan<- answer{}}
	c.life, c.end = context.WithCancelCause(context.Background())
	// This once is cheaper than giving the context to each read and write.
	context.AfterFunc(c.life, func() { _ = ws.CloseNow() })
	c.loops.Go(func() { c.Break(c.readReplies()) })
	c.loops.Go(func() { c.Break(c.writeRequests()) })
	return c
}

// Context ends, with a cause that is ErrBroken, when the connection does.
func (c *Client) Context() context.Context { return c.life }

// Break ends the connection, failing its calls with the given reason.
func (c *Client) Break(reason error) {
	if errors.Is(reason, io.EOF) {
		reason = errors.New("the controller closed it")
	}
	c.end(Broken(reason))
}

// Broken returns an error that is ErrBroken. It quotes reason without wrapping
// it, so that a cancellation inside the connection is not taken for the caller's.
func Broken(reason error) error {
	return errors.WithType(errors.Errorf("%v: %v", ErrBroken, reason), ErrBroken)
}

// Close ends the connection and waits for its goroutines.
func (c *Client) Close() {
	c.Break(errors.New("it was closed"))
	_ = c.ws.CloseNow()
	c.loops.Wait()
}

// Call sends args and decodes the response into result; either may be nil.
// A refusal is a *params.Error. If ctx ends first, the peer is told to give up too.
func (c *Client) Call(ctx context.Context, facade string, version int, method string, args, result any) error {
	return c.CallObject(ctx, facade, version, "", method, args, result)
}

// CallObject is Call for a method of the object with the given id.
func (c *Client) CallObject(ctx context.Context, facade string, version int, object, method string, args, result any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.life.Err() != nil {
		return context.Cause(c.life)
	}
	req := Request{Facade: facade, Version: version, ID: object, Method: method}
	if args != nil {
		var err error
		if req.Params, err = json.Marshal(args); err != nil {
			return errors.Annotatef(err, "cannot encode the arguments of %s.%s", facade, method)
		}
	}
	answered := make(chan answer, 1)
	id, err := c.send(req, answered)
	if err != nil {
		return err
	}
	defer c.forget(id)

	var got answer
	select {
	case got = <-answered:
	case <-ctx.Done():
		// A cancellation is too small and plain to fail.
		_, _ = c.send(Request{Facade: cancelFacade, Version: 1, Method: cancelMethod, ID: strconv.FormatUint(id, 10)}, nil)
		return ctx.Err()
	case <-c.life.Done():
		// The peer may have answered and then hung up.
		if len(answered) == 0 {
			return context.Cause(c.life)
		}
		got = <-answered
	}
	refusal, err := got.decode(result)
	if refusal != nil {
		return refusal
	}
	return errors.Annotatef(err, "cannot decode the result of %s.%s", facade, method)
}

// send numbers a request and queues it. Its reply goes to answered, unless that is nil.
func (c *Client) send(req Request, answered chan<- answer) (uint64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	req.RequestID = c.lastID
	data, err := json.Marshal(req)
	if err != nil {
		return 0, errors.Trace(err)
	}
	if len(data) > MaxMessage {
		return 0, tooLarge(MaxMessage)
	}
	if answered != nil {
		c.waiting[req.RequestID] = answered
	}
	c.outbox = append(c.outbox, data)
	select {
	case c.queued <- struct{}{}:
	default:
	}
	return req.RequestID, nil
}

// forget returns the channel of the call with that id, or nil, and stops expecting its reply.
func (c *Client) forget(id uint64) chan<- answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	answered := c.waiting[id]
	delete(c.waiting, id)
	return answered
}

func (c *Client) writeRequests() error {
	for {
		select {
		case <-c.life.Done():
			return c.life.Err()
		case <-c.queued:
		}
		c.mu.Lock()
		batch := c.outbox
		c.outbox = nil
		c.mu.Unlock()
		for _, data := range batch {
			if err := c.life.Err(); err != nil {
				return err
			}
			if err := c.ws.Write(context.Background(), websocket.MessageText, data); err != nil {
				return err
			}
		}
	}
}

func (c *Client) readReplies() error {
	for {
		_, data, err := c.ws.Read(context.Background())
		if err != nil {
			return err
		}
		got, err := decodeReply(data)
		if err != nil {
			return errors.Annotate(err, "cannot parse a reply")
		}
		if answered := c.forget(got.RequestID); answered != nil {
			answered <- got
		}
	}
}
