package store

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"
)

const DefragmentLease = defragmentLease

const RenewalPoll = renewalPoll

func (s *Store) Client() *clientv3.Client { return s.client }

func (c *Config) Intercept(wrap func(clientv3.KV) clientv3.KV) { c.intercept = wrap }

func (s *Store) Revision() int64 { return s.mirror.current().revision }

func (s *Store) Tidy(ctx context.Context) error {
	return (&Compactor{store: s, horizon: s.Revision()}).Compact(ctx)
}

// FollowFrom feeds a second mirror from revision, and returns when that can go no further.
func (s *Store) FollowFrom(ctx context.Context, revision int64) error {
	return newMirror(FirstFormat).follow(ctx, s.etcd.Server.Watchable(), newTree(), revision)
}

// ViewAhead reads as if the mirror had already heard of the next write.
func (s *Store) ViewAhead(ctx context.Context, fn func(Reader)) error {
	snap := *s.mirror.current()
	snap.revision++
	v := &view{store: s, ctx: ctx, snap: &snap}
	fn(v)
	return v.err
}

// Reload tells the watchers what they are told when the mirror is loaded again.
func (s *Store) Reload() {
	snap := s.mirror.current()
	s.mirror.publish(snap.revision, snap.entries, changeLog{reloaded: true})
}

// Asleep reports whether a watcher waits that no change so far has woken.
func (s *Store) Asleep() bool {
	s.mirror.mu.Lock()
	defer s.mirror.mu.Unlock()
	for _, i := range s.mirror.watchers {
		return !i.watcher.subscription.Stale()
	}
	return false
}

func (s *Store) Flush() { s.etcd.Server.Backend().ForceCommit() }
