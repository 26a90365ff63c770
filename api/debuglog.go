package api

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"

	"github.com/coder/websocket"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/rpc"
)

// DebugLog yields the model's log records that match filter, oldest first. It
// ends when the filter says so; otherwise its last item is an error.
func (c *Conn) DebugLog(ctx context.Context, filter params.LogFilter) iter.Seq2[params.LogMessage, error] {
	return func(yield func(params.LogMessage, error) bool) {
		if err := c.streamLog(ctx, filter, func(m params.LogMessage) bool { return yield(m, nil) }); err != nil {
			yield(params.LogMessage{}, err)
		}
	}
}

func (c *Conn) streamLog(ctx context.Context, filter params.LogFilter, emit func(params.LogMessage) bool) error {
	bound, release := c.bind(ctx)
	defer release()
	header := http.Header{}
	c.authorize(header)
	ws, err := c.dialWebsocket(bound, c.info.path("log")+"?"+filter.Query().Encode(), header)
	if err != nil {
		return c.lost(ctx, rootCause(bound, err))
	}
	defer func() { _ = ws.CloseNow() }()
	ws.SetReadLimit(rpc.MaxMessage)

	for first := true; ; first = false {
		_, data, err := ws.Read(bound)
		if websocket.CloseStatus(err) == websocket.StatusNormalClosure {
			return nil
		} else if err != nil {
			return c.lost(ctx, err)
		}
		// The first message says only whether the request was accepted.
		var message struct {
			params.LogMessage
			params.ErrorResult
		}
		if err := json.Unmarshal(data, &message); err != nil {
			return errors.Annotate(err, "cannot parse a log record")
		}
		if message.Error != nil {
			return message.Error
		}
		if !first && !emit(message.LogMessage) {
			return nil
		}
	}
}
