package store_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/store"
)

type txSuite struct{ fixture }

var _ = gc.Suite(&txSuite{})

// runs counts how often a transaction runs when interfere comes between its
// first reads and its commit.
func (s *txSuite) runs(c *gc.C, read func(*store.Tx), interfere func()) (n int) {
	s.update(c, func(tx *store.Tx) {
		read(tx)
		if n++; n == 1 {
			interfere()
		}
		tx.Put("result", rand.Int())
	})
	return n
}

func (s *txSuite) TestConflicts(c *gc.C) {
	for _, test := range dependencies {
		s.update(c, populate)
		n := s.runs(c, func(tx *store.Tx) { test.read(tx) }, func() { s.update(c, test.change) })
		c.Check(n == 2, gc.Equals, test.concerns, gc.Commentf("%s: %d runs", test.about, n))
	}
}

func (s *txSuite) TestDeletionIsAConflictAfterItsMarkerIsSwept(c *gc.C) {
	s.update(c, populate)
	c.Check(s.runs(c, func(tx *store.Tx) { store.Keys(tx, "a/") }, func() {
		s.update(c, deleteKey("a/1"))
		c.Assert(s.store.Tidy(s.ctx), jc.ErrorIsNil)
	}), gc.Equals, 2)
}

func (s *txSuite) TestWriteLeftOutStillCounts(c *gc.C) {
	s.put(c, "a", 1)
	s.runs(c, func(tx *store.Tx) { tx.Put("a", 1) }, func() { s.put(c, "a", 2) })
	c.Check(s.number(c, "a"), gc.Equals, 1)
}

func (s *txSuite) TestMoreReadsThanEtcdCanAssert(c *gc.C) {
	c.Check(s.runs(c, func(tx *store.Tx) {
		for i := range 3 * store.MaxWrites {
			store.Has(tx, fmt.Sprint(i))
		}
	}, func() { s.put(c, "5", 1) }), gc.Equals, 2)
}

func (s *txSuite) TestReadsAgreeWithAMap(c *gc.C) {
	random := rand.New(rand.NewPCG(1, 2))
	want := map[string]int{}
	check := func(r store.Reader) {
		prefix := fmt.Sprintf("%d/", random.IntN(3))
		keys, entries := []string{}, []store.Entry[int]{}
		for _, key := range slices.Sorted(maps.Keys(want)) {
			if strings.HasPrefix(key, prefix) {
				keys, entries = append(keys, key), append(entries, store.Entry[int]{Key: key, Value: want[key]})
			}
		}
		c.Assert(store.List[int](r, prefix), jc.DeepEquals, entries)
		c.Assert(store.FirstKeys(r, prefix, 2), jc.DeepEquals, keys[:min(2, len(keys))])
		c.Assert(store.BulkKeys(r, prefix), jc.DeepEquals, keys)
		c.Assert(store.Any(r, prefix), gc.Equals, len(keys) > 0)
		value, ok := store.GetBulk[int](r, prefix+"0")
		c.Assert(value, gc.Equals, want[prefix+"0"])
		c.Assert(ok, gc.Equals, store.Has(r, prefix+"0"))
	}
	for range 60 {
		s.update(c, func(tx *store.Tx) {
			for range 6 {
				dir := fmt.Sprintf("%d/", random.IntN(3))
				key := fmt.Sprint(dir, random.IntN(4))
				switch n := random.IntN(10); {
				case n < 6:
					want[key] = 1 + n%2
					tx.Put(key, want[key])
					tx.PutBulk(key, want[key])
				case n < 9:
					delete(want, key)
					tx.Delete(key)
					tx.DeleteBulk(key)
				default:
					maps.DeleteFunc(want, func(key string, _ int) bool { return strings.HasPrefix(key, dir) })
					tx.DeletePrefix(dir)
					tx.DeleteBulkPrefix(dir)
				}
				check(tx)
			}
		})
		s.view(c, check)
	}
}

func (s *txSuite) TestViewIsOneSnapshot(c *gc.C) {
	s.update(c, populate)
	s.view(c, func(r store.Reader) {
		s.update(c, func(tx *store.Tx) { tx.Delete("a/1"); tx.PutBulk("a/1", 2) })
		value, _ := store.GetBulk[int](r, "a/1")
		c.Check(value, gc.Equals, 1)
		c.Check(store.Has(r, "a/1"), jc.IsTrue)
	})
}

func (s *txSuite) TestNoChangeWritesNothing(c *gc.C) {
	s.update(c, populate)
	before := s.store.Revision()
	s.update(c, populate)
	s.update(c, deleteKey("absent"))
	c.Check(s.store.Revision(), gc.Equals, before)
}

func (s *txSuite) TestFailureChangesNothing(c *gc.C) {
	s.put(c, "m", map[string]int{"k": 1})
	unchanged := func(r store.Reader) {
		m, _ := store.Get[map[string]int](r, "m")
		c.Check(m, jc.DeepEquals, map[string]int{"k": 1})
	}
	s.view(c, unchanged)
	for message, fail := range map[string]func(*store.Tx) error{
		"refused":                     func(*store.Tx) error { return errors.New("refused") },
		`cannot encode record .*c".*`: func(tx *store.Tx) error { tx.Put("c", make(chan int)); return nil },
		`cannot decode record .*m".*`: func(tx *store.Tx) error {
			store.Get[int](tx, "m")
			return errors.NotFoundf("m")
		},
	} {
		c.Check(s.store.Update(s.ctx, func(tx *store.Tx) error {
			m, _ := store.Get[map[string]int](tx, "m")
			m["k"] = 2
			tx.Put("m", m)
			return fail(tx)
		}), gc.ErrorMatches, message)
		s.view(c, unchanged)
	}
}

func (s *txSuite) TestLimits(c *gc.C) {
	// Deleting from as many directories is the largest request there can be.
	fill := func(n int, write func(*store.Tx, string)) error {
		return s.store.Update(s.ctx, func(tx *store.Tx) error {
			for i := range n {
				write(tx, fmt.Sprintf("%d/key", i))
			}
			return nil
		})
	}
	put := func(tx *store.Tx, key string) { tx.Put(key, 1) }
	c.Check(fill(store.MaxWrites+1, put), gc.ErrorMatches, "cannot change 10001 records at once: the limit is 10000")
	c.Check(fill(store.MaxWrites, put), jc.ErrorIsNil)
	c.Check(fill(store.MaxWrites, (*store.Tx).Delete), jc.ErrorIsNil)

	mebibyte := strings.Repeat("<", 1<<20)
	putLarge := func(tx *store.Tx, key string) { tx.PutBulk(key, mebibyte) }
	c.Check(fill(19, putLarge), jc.ErrorIsNil)
	c.Check(fill(40, putLarge), jc.Satisfies, is(errors.QuotaLimitExceeded))
}

func (s *txSuite) TestHotKey(c *gc.C) {
	const writers, each = 40, 5
	var mu sync.Mutex
	var mostRuns int
	var wg sync.WaitGroup
	for range writers {
		wg.Go(func() {
			for range each {
				runs := 0
				c.Check(s.store.Update(s.ctx, func(tx *store.Tx) error { runs++; return increment(tx) }), jc.ErrorIsNil)
				mu.Lock()
				mostRuns = max(mostRuns, runs)
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	c.Check(s.number(c, "counter"), gc.Equals, writers*each)
	c.Check(mostRuns, jc.LessThan, 5)
}

// lossyKV reports a time-out for a transaction that losing has marked.
type lossyKV struct{ clientv3.KV }

type lossKey struct{}

// losing returns a context whose first transaction is handed to lose.
func losing(ctx context.Context, lose func(commit func())) context.Context {
	return context.WithValue(ctx, lossKey{}, &lose)
}

type lossyTxn struct {
	clientv3.Txn
	lose func(commit func())
}

func (t lossyTxn) If(cs ...clientv3.Cmp) clientv3.Txn   { t.Txn.If(cs...); return t }
func (t lossyTxn) Then(ops ...clientv3.Op) clientv3.Txn { t.Txn.Then(ops...); return t }
func (t lossyTxn) Else(ops ...clientv3.Op) clientv3.Txn { t.Txn.Else(ops...); return t }
func (t lossyTxn) Commit() (*clientv3.TxnResponse, error) {
	t.lose(func() { _, _ = t.Txn.Commit() })
	return nil, rpctypes.ErrTimeout
}

func (kv lossyKV) Txn(ctx context.Context) clientv3.Txn {
	lose, _ := ctx.Value(lossKey{}).(*func(func()))
	if lose == nil || *lose == nil {
		return kv.KV.Txn(ctx)
	}
	defer func() { *lose = nil }()
	return lossyTxn{kv.KV.Txn(ctx), *lose}
}

func (s *txSuite) TestUnknownOutcomeAppliesOnce(c *gc.C) {
	s.config.Intercept(func(kv clientv3.KV) clientv3.KV { return lossyKV{kv} })
	s.reopen(c)

	c.Assert(s.store.Update(losing(s.ctx, func(commit func()) { commit() }), increment), jc.ErrorIsNil)
	c.Check(s.number(c, "counter"), gc.Equals, 1)

	c.Assert(s.store.Update(losing(s.ctx, func(func()) {}), increment), jc.ErrorIsNil)
	c.Check(s.number(c, "counter"), gc.Equals, 2)

	// With the receipt gone, trying again could apply it twice.
	swept := losing(s.ctx, func(commit func()) {
		commit()
		s.put(c, "other", 1)
		c.Assert(s.store.Tidy(s.ctx), jc.ErrorIsNil)
	})
	c.Check(s.store.Update(swept, increment), gc.ErrorMatches, "cannot tell whether a write was applied.*")
	c.Check(s.number(c, "counter"), gc.Equals, 3)
}

func (s *txSuite) BenchmarkUpdate(c *gc.C) {
	for range c.N {
		c.Assert(s.store.Update(s.ctx, increment), jc.ErrorIsNil)
	}
}

func (s *txSuite) BenchmarkView(c *gc.C) {
	s.update(c, populate)
	for range c.N {
		s.number(c, "a/1")
	}
}

func (s *txSuite) TestACrowdOfWritersTakesTurns(c *gc.C) {
	const crowd, room = 600, 256
	var inside, most atomic.Int64
	open := make(chan struct{})
	var writers sync.WaitGroup
	for i := range crowd {
		writers.Go(func() {
			c.Check(s.store.Update(s.ctx, func(tx *store.Tx) error {
				if n := inside.Add(1); n > room {
					most.Store(n)
				}
				defer inside.Add(-1)
				<-open
				tx.Put(fmt.Sprint("crowd/", i), i)
				return nil
			}), jc.ErrorIsNil)
		})
	}
	s.eventually(c, "the room is full", func() bool { return inside.Load() >= room })

	// One that waits for room can give up, and holds up no reader.
	ctx, cancel := context.WithCancel(s.ctx)
	cancel()
	c.Check(s.store.Update(ctx, func(*store.Tx) error { return nil }), jc.Satisfies, is(context.Canceled))
	c.Check(s.store.View(s.ctx, func(store.Reader) error { return nil }), jc.ErrorIsNil)
	close(open)
	writers.Wait()
	c.Check(most.Load(), gc.Equals, int64(0))
	c.Check(s.store.View(s.ctx, func(r store.Reader) error {
		c.Check(store.Keys(r, "crowd/"), gc.HasLen, crowd)
		return nil
	}), jc.ErrorIsNil)
}
