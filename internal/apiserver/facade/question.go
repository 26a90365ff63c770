package facade

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/peers"
	"github.com/grigri-dev/grigri/names"
)

// QuestionRoute is the peer route that takes a PeerQuery.
const QuestionRoute = "question"

// Question is something that each controller answers from its own memory or disk.
// Only controllers can ask, so the method that does must check its caller's access.
type Question[A, R any] struct {
	name   string
	answer func(context.Context, *Context, A) (R, error)
}

// PeerQuery is a Question on its way to another controller.
type PeerQuery struct {
	Name      string          `json:"name"`
	ModelUUID string          `json:"model-uuid,omitempty"`
	Caller    string          `json:"caller"`
	Roles     Role            `json:"roles"`
	Args      json.RawMessage `json:"args"`
}

// NewQuestion adds a question. On every controller, answer is given the Services
// of that controller, with the Caller and the model of the call that asked.
func NewQuestion[A, R any](r *Registry, name string, answer func(context.Context, *Context, A) (R, error)) Question[A, R] {
	if r.questions[name] != nil {
		panic("question " + name + " is registered twice")
	}
	r.questions[name] = func(ctx context.Context, c *Context, raw json.RawMessage) (any, error) {
		var args A
		if err := json.Unmarshal(raw, &args); err != nil {
			return nil, errors.NewBadRequest(err, "cannot parse question "+name)
		}
		return answer(ctx, c, args)
	}
	return Question[A, R]{name, answer}
}

// AskAll yields each controller's answer as it comes, this one's included. It needs
// no quorum. One that is down gives peers.ErrUnreachable within seconds.
func (q Question[A, R]) AskAll(ctx context.Context, c *Context, args A) iter.Seq[peers.Answer[R]] {
	self := peers.Peer{ID: c.Peers.Self()}
	return peers.Gather(ctx, append(c.Peers.Others(), self), func(ctx context.Context, peer peers.Peer) (none R, _ error) {
		if peer == self {
			return q.answer(ctx, c, args)
		}
		raw, err := json.Marshal(args)
		if err != nil {
			return none, errors.Trace(err)
		}
		query := PeerQuery{Name: q.name, ModelUUID: c.ModelUUID, Caller: c.Caller.Tag.String(), Roles: c.Caller.Roles, Args: raw}
		return peers.Call[R](ctx, c.Peers, peer, QuestionRoute, query)
	})
}

// Answer answers another controller's question.
func (r *Registry) Answer(ctx context.Context, services *Services, query PeerQuery) (any, error) {
	answer := r.questions[query.Name]
	if answer == nil {
		return nil, errors.NotImplementedf("question %.64q", query.Name)
	}
	tag, err := names.ParseTag(query.Caller)
	if err != nil {
		return nil, errors.Trace(err)
	}
	c := &Context{Services: services, Caller: Caller{Tag: tag, Roles: query.Roles}, ModelUUID: query.ModelUUID}
	if c.ModelUUID != "" {
		c.Model = services.State.Model(c.ModelUUID)
	}
	return answer(ctx, c, query.Args)
}
