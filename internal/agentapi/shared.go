package agentapi

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
)

// SharedWatches names the watches that Agent.WatchShared serves in one: those
// that every unit keeps open, and whose values seldom change.
var SharedWatches = []string{
	"Agent.WatchAPIAddresses", "Agent.WatchLoggingConfig", "Agent.WatchWantedVersion",
	"HostKeeper.WatchProxies", "Migrator.Watch", "Uniter.WatchRetryStrategy",
}

// Part is what one of the SharedWatches would have answered.
type Part struct {
	Value json.RawMessage `json:"value,omitempty"`
	Error *params.Error   `json:"error,omitempty"`
}

// Shared is a unit's Caller that answers all the SharedWatches from one poll.
// That halves the calls with which a fleet comes back to its controller.
// The poll begins with the first of them, and ends with the connection.
type Shared struct {
	Caller

	mu sync.Mutex
	// latest is nil while there is no poll.
	latest *sharedNews
}

// sharedNews is one answer of the poll, or the lack of any so far.
type sharedNews struct {
	parts map[string]Part
	// next or err is set before outdated is closed.
	next     *sharedNews
	err      error
	outdated chan struct{}
}

// Share returns a Caller for a unit's connection.
func Share(caller Caller) *Shared { return &Shared{Caller: caller} }

func (s *Shared) news() *sharedNews {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == nil {
		s.latest = &sharedNews{outdated: make(chan struct{})}
		go s.poll()
	}
	return s.latest
}

func (s *Shared) poll() {
	err := watch[map[string]Part](facade{s.Caller, "Agent"}, "WatchShared").Each(context.Background(), func(parts map[string]Part) error {
		s.publish(&sharedNews{parts: parts, outdated: make(chan struct{})}, nil)
		return nil
	})
	s.publish(nil, err)
}

func (s *Shared) publish(next *sharedNews, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest.next, s.latest.err = next, err
	close(s.latest.outdated)
	s.latest = next
}

// await returns the named watch's value once that is not the token, for a value is its own.
func (s *Shared) await(ctx context.Context, name, token string) (json.RawMessage, error) {
	for news := s.news(); ctx.Err() == nil; {
		switch part, ok := news.parts[name]; {
		case news.parts == nil:
		case !ok:
			return nil, errors.NotImplementedf("watch %s", name)
		case part.Error != nil:
			return nil, part.Error
		case string(part.Value) != token:
			return part.Value, nil
		}
		select {
		case <-ctx.Done():
		case <-news.outdated:
			if news.err != nil {
				return nil, news.err
			}
			news = news.next
		}
	}
	return nil, ctx.Err()
}

// sharedWatch returns the watch that f's caller shares under that name, or nil.
func sharedWatch[T any](f facade, method string) Watch[T] {
	shared, ok := f.caller.(*Shared)
	name := f.name + "." + method
	if !ok || !slices.Contains(SharedWatches, name) {
		return nil
	}
	return func(ctx context.Context, token string) (Watched[T], error) {
		value, err := shared.await(ctx, name, token)
		if err != nil {
			return Watched[T]{}, err
		}
		next := Watched[T]{Token: string(value)}
		err = json.Unmarshal(value, &next.Value)
		return next, errors.Annotatef(err, "cannot decode the result of %s", name)
	}
}
