package store

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/btree"
	"github.com/juju/errors"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
)

// entry is one version of one key. Only its cache ever changes.
type entry struct {
	key string
	// value is nil for a key that a transaction is deleting.
	value             []byte
	created, modified int64
	lease             int64
	// decoded caches the value as the type it was last read as.
	decoded atomic.Pointer[any]
}

func newEntry(kv *mvccpb.KeyValue) *entry {
	return &entry{key: string(kv.Key), value: kv.Value, created: kv.CreateRevision, modified: kv.ModRevision, lease: kv.Lease}
}

// tree is a set of entries in key order, with copy-on-write clones.
type tree struct{ *btree.BTreeG[treeItem] }

// treeItem repeats the key so that a search allocates nothing.
type treeItem struct {
	key   string
	entry *entry
}

func newTree() tree {
	return tree{btree.NewG(16, func(a, b treeItem) bool { return a.key < b.key })}
}

func (t tree) put(e *entry) { t.ReplaceOrInsert(treeItem{e.key, e}) }

func (t tree) remove(key string) { t.Delete(treeItem{key: key}) }

func (t tree) find(key string) *entry {
	item, _ := t.Get(treeItem{key: key})
	return item.entry
}

// under visits the entries whose keys start with prefix, until visit returns false.
func (t tree) under(prefix string, visit func(*entry) bool) {
	t.AscendGreaterOrEqual(treeItem{key: prefix}, func(item treeItem) bool {
		return strings.HasPrefix(item.key, prefix) && visit(item.entry)
	})
}

// snapshot is the mirrored keys as they were at one revision.
type snapshot struct {
	revision int64
	entries  tree
	// outdated is closed when there is a later snapshot.
	outdated chan struct{}
	since    *changeLog
}

// changeLog chains what has changed since a snapshot. The mirror refers only to
// its end, so a link lives no longer than some reader of an older snapshot.
type changeLog struct {
	changes []change
	// reloaded means that anything may have changed.
	reloaded bool
	next     *changeLog
}

type change struct {
	key string
	// existence is set when the key came or went, rather than got a new value.
	existence bool
}

// mirror publishes snapshots, and wakes the watchers that each one concerns.
type mirror struct {
	latest atomic.Pointer[snapshot]

	// These are for migrations, during part of which nothing is published.
	newestFormat int
	gate         atomic.Pointer[entry]
	gateMoved    chan struct{}
	withheld     bool

	mu sync.Mutex
	// watchers is indexed by the key, or by the directory of the prefix, that was read.
	watchers map[string]*interest
	waiting  int
}

func newMirror(newestFormat int) *mirror {
	m := &mirror{newestFormat: newestFormat, gateMoved: make(chan struct{}, 1), watchers: make(map[string]*interest)}
	m.latest.Store(&snapshot{entries: newTree(), outdated: make(chan struct{}), since: &changeLog{}})
	return m
}

func (m *mirror) current() *snapshot { return m.latest.Load() }

func (m *mirror) publish(revision int64, entries tree, log changeLog) {
	log.reloaded = log.reloaded || m.withheld
	if m.withheld = m.withhold(entries); m.withheld {
		return
	}
	next := &snapshot{revision: revision, entries: tree{entries.Clone()}, outdated: make(chan struct{}), since: &changeLog{}}
	log.next = next.since

	m.mu.Lock()
	defer m.mu.Unlock()
	previous := m.latest.Swap(next)
	*previous.since = log
	close(previous.outdated)
	m.wake(log)
}

// feedMirror loads the mirror and keeps it current. It reads only the local
// member, so it needs no quorum.
func (s *Store) feedMirror(ctx context.Context) error {
	for {
		loaded, err := s.client.Get(ctx, mirrorSpace, clientv3.WithPrefix(), clientv3.WithSerializable())
		if err != nil {
			return errors.Annotate(err, "cannot load the mirror")
		}
		entries := newTree()
		for _, kv := range loaded.Kvs {
			entries.put(newEntry(kv))
		}
		revision := loaded.Header.Revision
		s.mirror.publish(revision, entries, changeLog{reloaded: true})
		if err := s.mirror.follow(ctx, s.etcd.Server.Watchable(), entries, revision); err != nil {
			return errors.Annotate(err, "cannot follow the store's changes")
		}
		s.config.Logger.Infof("the mirror fell behind compaction; loading it again")
	}
}

// follow applies every change after revision. It returns nil if some of them
// have been compacted away.
func (m *mirror) follow(ctx context.Context, source mvcc.Watchable, entries tree, revision int64) error {
	stream := source.NewWatchStream()
	defer stream.Close()
	// Watching all keys, mirrored or not, shows the mirror every revision.
	if _, err := stream.Watch(ctx, clientv3.AutoWatchID, []byte{0}, []byte{}, revision+1); err != nil {
		return errors.Trace(err)
	}
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case response := <-stream.Chan():
			if response.CompactRevision != 0 {
				return nil
			}
			mvcc.ReportEventReceived(len(response.Events))
			var log changeLog
			for _, event := range response.Events {
				revision = event.Kv.ModRevision
				key, deleted := string(event.Kv.Key), event.Type == mvccpb.Event_DELETE
				switch {
				case strings.HasPrefix(key, bulkSpace):
				case !strings.HasPrefix(key, mirrorSpace):
					continue
				case deleted:
					entries.remove(key)
				default:
					entries.put(newEntry(event.Kv))
				}
				log.changes = append(log.changes, change{key: key, existence: deleted || event.Kv.CreateRevision == revision})
			}
			m.publish(revision, entries, log)
		}
	}
}
