package apiserver

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/rpc"
	"github.com/grigri-dev/grigri/internal/state"
)

// serveLog streams a model's log. As in Juju, even a refusal comes after the
// upgrade, as the first message.
func (s *Server) serveLog(w http.ResponseWriter, r *http.Request) {
	var filter params.LogFilter
	c, refusal := s.authenticateHTTP(r)
	if refusal == nil && !c.Caller.Is(facade.ModelReader) {
		refusal = facade.ErrPermission
	}
	if refusal == nil {
		filter, refusal = params.ParseLogFilter(r.URL.Query())
	}
	ws, err := upgrade(w, r)
	if err != nil {
		return
	}
	defer func() { _ = ws.CloseNow() }()
	ctx, hangUp := context.WithCancelCause(ws.CloseRead(r.Context()))
	defer hangUp(nil)
	send := func(message any) error {
		data, err := json.Marshal(message)
		if err != nil {
			return errors.Trace(err)
		}
		// python-libjuju insists on the newline after the first message.
		return rpc.Write(ctx, hangUp, ws, s.services.Clock, append(data, '\n'))
	}

	err = send(params.ErrorResult{Error: facade.WireError(refusal)})
	if err == nil && refusal == nil {
		err = c.While(ctx, facade.ModelReader, func(ctx context.Context, c *facade.Context) error {
			return readLog(ctx, c, logQuery(filter), func(record logstore.Record) error {
				if err := ctx.Err(); err != nil {
					return err
				}
				return send(logMessage(record))
			})
		})
		if errors.Is(err, errors.Unauthorized) {
			err = send(params.ErrorResult{Error: facade.WireError(err)})
		}
	}
	switch {
	case ctx.Err() != nil:
	case err == nil:
		// The handshake may time out behind unread records, which still arrive.
		_ = ws.Close(websocket.StatusNormalClosure, "")
	default:
		s.services.Logger.Warningf("cannot stream the log to %s: %v", r.RemoteAddr, err)
		_ = ws.Close(websocket.StatusInternalError, "cannot read the log")
	}
}

// readLog ends without an error once the stream has lasted as long as the controller's config allows.
func readLog(ctx context.Context, c *facade.Context, query logstore.Query, each func(logstore.Record) error) error {
	limit, err := state.Read(ctx, c.State, func(v state.View) (time.Duration, error) { return v.ControllerConfig().MaxDebugLogDuration(), nil })
	if err != nil {
		return err
	}
	limited, end := context.WithCancel(ctx)
	defer end()
	if limit > 0 {
		defer c.Clock.AfterFunc(limit, end).Stop()
	}
	err = c.Peers.ReadLog(limited, c.Logs, c.ModelUUID, query, each)
	if limited.Err() != nil && ctx.Err() == nil {
		return nil
	}
	return err
}

func logQuery(filter params.LogFilter) logstore.Query {
	return logstore.Query{
		Replay:        filter.Replay,
		Backlog:       filter.Backlog,
		Follow:        !filter.NoTail,
		MaxLines:      filter.MaxLines,
		Level:         filter.Level,
		Since:         filter.StartTime,
		IncludeEntity: filter.IncludeEntity,
		ExcludeEntity: filter.ExcludeEntity,
		IncludeModule: filter.IncludeModule,
		ExcludeModule: filter.ExcludeModule,
		IncludeLabel:  filter.IncludeLabel,
		ExcludeLabel:  filter.ExcludeLabel,
	}
}

func logMessage(record logstore.Record) params.LogMessage {
	return params.LogMessage{
		Entity:    record.Entity,
		Timestamp: record.Time,
		Severity:  record.Level.String(),
		Module:    record.Module,
		Location:  record.Location,
		Message:   record.Message,
		Labels:    append([]string{}, record.Labels...),
	}
}
