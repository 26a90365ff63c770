package peers

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/internal/logstore"
)

// LogRoute takes a LogRequest, and replies with each LogLine.
const LogRoute = "log"

const (
	// redialInterval is how soon a log that is being followed takes in a controller that is new, or back.
	redialInterval = 2 * time.Second

	errEnough = errors.ConstError("enough records")
)

// LogRequest asks for one controller's share of a model's log.
type LogRequest struct {
	ModelUUID string
	Query     logstore.Query
}

// LogLine is a record or, once in a log that is followed, the end of those that were there already.
type LogLine struct {
	Record *logstore.Record `json:"record,omitempty"`
}

// ServeLog answers a LogRequest.
func ServeLog(ctx context.Context, logs *logstore.Store, request LogRequest, send func(LogLine) error) error {
	request.Query.CaughtUp = func() error { return send(LogLine{}) }
	return logs.Read(ctx, request.ModelUUID, request.Query, func(r logstore.Record) error { return send(LogLine{Record: &r}) })
}

// ReadLog is local.Read for the logs of all the controllers, since each keeps
// what its own agents sent. Records that were there already come in order of
// time. A warning stands in for those of a controller that does not answer.
func (g *Group) ReadLog(ctx context.Context, local *logstore.Store, modelUUID string, query logstore.Query, send func(logstore.Record) error) error {
	m := &logMerge{group: g, local: local, request: LogRequest{modelUUID, query}}
	// Any one controller's first records may all fall before the backlog.
	m.request.Query.MaxLines = 0
	defer m.running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	sent := 0
	err := m.run(ctx, func(record logstore.Record) error {
		if err := send(record); err != nil {
			return err
		}
		if sent++; sent == query.MaxLines {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

type logMerge struct {
	group   *Group
	local   *logstore.Store
	request LogRequest
	running sync.WaitGroup
}

// logSource is one controller's lines. err is set once they are closed.
type logSource struct {
	peer  Peer
	lines chan LogLine
	err   error
}

func (m *logMerge) open(ctx context.Context, peer Peer, request LogRequest) *logSource {
	source := &logSource{peer: peer, lines: make(chan LogLine, 64)}
	pass := func(line LogLine) error {
		select {
		case source.lines <- line:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	m.running.Go(func() {
		defer close(source.lines)
		if peer.ID == m.group.Self() {
			source.err = ServeLog(ctx, m.local, request, pass)
			return
		}
		for line, err := range Stream[LogLine](ctx, m.group, peer, LogRoute, request) {
			if err == nil {
				err = pass(line)
			}
			if source.err = err; err != nil {
				return
			}
		}
	})
	return source
}

func (m *logMerge) run(ctx context.Context, send func(logstore.Record) error) error {
	sources := []*logSource{m.open(ctx, Peer{ID: m.group.Self()}, m.request)}
	for _, peer := range m.group.Others() {
		sources = append(sources, m.open(ctx, peer, m.request))
	}
	query := m.request.Query
	if query.Replay || !query.Since.IsZero() || len(sources) == 1 {
		if err := mergeHistory(sources, send); err != nil {
			return err
		}
	} else if err := mergeBacklog(sources, query.Backlog, send); err != nil {
		return err
	}
	if query.Follow {
		return m.follow(ctx, sources, send)
	}
	if sources[0].err != nil {
		return sources[0].err
	}
	for _, source := range sources[1:] {
		if source.err != nil {
			if err := send(m.warning(source.err)); err != nil {
				return err
			}
		}
	}
	return nil
}

// mergeHistory sends, oldest first, what each source has before it ends or has caught up.
func mergeHistory(sources []*logSource, send func(logstore.Record) error) error {
	heads := make([]*logstore.Record, len(sources))
	for i, source := range sources {
		heads[i] = (<-source.lines).Record
	}
	for {
		oldest := -1
		for i, head := range heads {
			if head != nil && (oldest < 0 || head.Time.Before(heads[oldest].Time)) {
				oldest = i
			}
		}
		if oldest < 0 {
			return nil
		}
		if err := send(*heads[oldest]); err != nil {
			return err
		}
		heads[oldest] = (<-sources[oldest].lines).Record
	}
}

// mergeBacklog is mergeHistory for only the last n records.
func mergeBacklog(sources []*logSource, n int, send func(logstore.Record) error) error {
	var last []logstore.Record
	_ = mergeHistory(sources, func(record logstore.Record) error {
		if last = append(last, record); len(last) > n {
			last = last[1:]
		}
		return nil
	})
	for _, record := range last {
		if err := send(record); err != nil {
			return err
		}
	}
	return nil
}

// follow sends records as they come, for as long as this controller's own log lasts.
func (m *logMerge) follow(ctx context.Context, sources []*logSource, send func(logstore.Record) error) error {
	records, ended := make(chan logstore.Record), make(chan *logSource)
	// live has the controllers that are being read, and lost says since when others have not been.
	live, lost := map[string]bool{}, map[string]time.Time{}
	relay := func(source *logSource) {
		live[source.peer.ID] = true
		m.running.Go(func() {
			for line := range source.lines {
				if line.Record != nil {
					select {
					case records <- *line.Record:
					case <-ctx.Done():
					}
				}
			}
			select {
			case ended <- source:
			case <-ctx.Done():
			}
		})
	}
	for _, source := range sources {
		relay(source)
	}

	clock := m.group.config.Clock
	began := clock.Now()
	redial := clock.NewTimer(redialInterval)
	defer redial.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return ctx.Err()
		case record := <-records:
			err = send(record)
		case source := <-ended:
			if source == sources[0] {
				return source.err
			}
			delete(live, source.peer.ID)
			_, known := lost[source.peer.ID]
			if lost[source.peer.ID] = clock.Now(); !known && source.err != nil {
				err = send(m.warning(source.err))
			}
		case <-redial.Chan():
			for _, peer := range m.group.Others() {
				if !live[peer.ID] {
					request := m.request
					request.Query.Since = slices.MaxFunc([]time.Time{began, lost[peer.ID], request.Query.Since}, time.Time.Compare)
					relay(m.open(ctx, peer, request))
				}
			}
			redial.Reset(redialInterval)
		}
		if err != nil {
			return err
		}
	}
}

func (m *logMerge) warning(cause error) logstore.Record {
	return logstore.Record{
		Time: m.group.config.Clock.Now(), Entity: "controller-" + m.group.Self(), Level: loggo.WARNING, Module: "juju.apiserver",
		Message: fmt.Sprintf("some records are missing: %v", cause),
	}
}
