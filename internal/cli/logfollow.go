package cli

import (
	"context"
	stderrors "errors"
	"io"
	"maps"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
)

// logOverlap is how far back a resumed stream starts, since agents' records arrive out of order.
const logOverlap = 5 * time.Minute

// logReader shows the logs of models.
type logReader struct {
	inv        *invocation
	filter     params.LogFilter
	style      logStyle
	retry      bool
	retryDelay time.Duration

	mu  sync.Mutex
	out io.Writer
}

// showAll shows each model's log in turn or, to follow them, all at once.
func (r *logReader) showAll(ctx context.Context, controllerName string) error {
	var refs []modelRef
	if err := r.inv.withController(ctx, controllerName, func(conn controllerSession) error {
		models, err := conn.Models(ctx)
		for _, model := range models {
			refs = append(refs, modelRef{conn.controller, qualifiedName(model.ModelDescription), model.UUID})
		}
		return errors.Annotate(err, "cannot list models")
	}); err != nil {
		return err
	}
	failures := make([]error, len(refs))
	var streams sync.WaitGroup
	for i, ref := range refs {
		streams.Go(func() { failures[i] = errors.Annotatef(r.show(ctx, ref), "model %s", ref.name) })
		if r.filter.NoTail {
			streams.Wait()
		}
	}
	streams.Wait()
	return stderrors.Join(failures...)
}

func (r *logReader) show(ctx context.Context, ref modelRef) error {
	place := logPlace{began: r.inv.Clock.Now(), latest: map[string]time.Time{}}
	stream := func(ctx context.Context, model modelConn) error {
		r.inv.progress.Done()
		filter, shownBefore := place.resume(r.filter), maps.Clone(place.latest)
		for message, err := range model.DebugLog(ctx, filter) {
			if err != nil {
				return errors.Annotate(err, "cannot read the log")
			}
			if last, ok := shownBefore[message.Entity]; ok && !message.Timestamp.After(last) {
				continue
			}
			if err := r.write(model.ref, message); err != nil {
				return err
			}
			if place.pass(message); place.shown == r.filter.MaxLines {
				break
			}
		}
		return nil
	}
	if r.retry {
		return r.inv.redial(ctx, ref, r.retryDelay, stream)
	}
	model, err := r.inv.dialModel(ctx, ref.String())
	if err != nil {
		return err
	}
	defer model.Close()
	if r.filter.NoTail {
		return stream(ctx, model)
	}
	return r.inv.withFailover(ctx, model, func(model modelConn) error { return stream(ctx, model) })
}

func (r *logReader) write(model modelRef, message params.LogMessage) error {
	line, err := r.style.format(model, message)
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.inv.progress.Done()
		_, err = io.WriteString(r.out, line)
	}
	return errors.Annotate(err, "cannot write the output")
}

// logPlace is how far a log has been shown.
type logPlace struct {
	began, first, newest time.Time
	// latest is the time of each agent's last record.
	latest  map[string]time.Time
	shown   int
	started bool
}

func (p *logPlace) pass(message params.LogMessage) {
	if p.shown++; p.shown == 1 {
		p.first = message.Timestamp
	}
	if message.Timestamp.After(p.newest) {
		p.newest = message.Timestamp
	}
	p.latest[message.Entity] = message.Timestamp
}

// resume returns the filter for the next stream, which after the first overlaps what has been shown.
func (p *logPlace) resume(filter params.LogFilter) params.LogFilter {
	switch {
	case !p.started:
		p.started = true
	case p.shown > 0:
		filter.StartTime, filter.Backlog, filter.MaxLines = p.newest.Add(-logOverlap), 0, 0
		if p.first.After(filter.StartTime) {
			filter.StartTime = p.first
		}
	case filter.Backlog == 0 && !filter.Replay:
		filter.StartTime = p.began
	}
	return filter
}
