package store

import "context"

// View calls fn with a snapshot that holds every write acknowledged so far.
// If fn reads the unmirrored key space, it may be called again with a later one.
func (s *Store) View(ctx context.Context, fn func(Reader) error) error {
	for {
		snap, err := s.latest(ctx)
		if err != nil {
			return err
		}
		v := &view{store: s, ctx: ctx, snap: snap}
		if err := v.outcome(fn(v)); !v.expired() {
			return err
		}
	}
}

type unconfirmedKey struct{}

// Unconfirmed returns a context under which View and Watch read the mirror as it is, with or without quorum.
func Unconfirmed(ctx context.Context) context.Context {
	return context.WithValue(ctx, unconfirmedKey{}, true)
}

func isUnconfirmed(ctx context.Context) bool { return ctx.Value(unconfirmedKey{}) != nil }

func (s *Store) latest(ctx context.Context) (*snapshot, error) {
	if isUnconfirmed(ctx) {
		return s.mirror.current(), ctx.Err()
	}
	return s.sync(ctx)
}

// Watch calls fn as View does, and again whenever something that it last read
// has changed, until it is done or fails, ctx ends or quorum is lost. Changes
// made while fn runs are never missed, but several may cause only one call.
func (s *Store) Watch(ctx context.Context, fn func(Reader) (done bool, err error)) error {
	woken := make(chan struct{}, 1)
	sub := s.Subscribe(func() { woken <- struct{}{} })
	defer sub.Close()
	for {
		var done bool
		err := sub.read(ctx, func(r Reader) (_ bool, err error) {
			done, err = fn(r)
			return done, err
		})
		if done || err != nil {
			return err
		}
		select {
		case <-woken:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
