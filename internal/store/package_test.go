package store_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/internal/store/storetest"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerDirEnv); dir != "" {
		writeUntilKilled(dir)
	}
	// etcd leaves idle connections open between members that stop in one process.
	goleak.VerifyTestMain(m,
		goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"),
		goleak.IgnoreAnyFunction("net/http.(*conn).serve"),
		goleak.IgnoreAnyFunction("net/http.(*connReader).backgroundRead"),
	)
}

func Test(t *testing.T) { gc.TestingT(t) }

// fixture gives each test an empty store.
type fixture struct {
	ctx    context.Context
	cancel context.CancelFunc
	config store.Config
	store  *store.Store
}

func (f *fixture) SetUpTest(c *gc.C) {
	f.ctx, f.cancel = context.WithTimeout(context.Background(), 3*time.Minute)
	f.config = storetest.Config(c)
	f.store = f.open(c, f.config)
}

func (f *fixture) TearDownTest(c *gc.C) {
	f.cancel()
	c.Check(f.store.Close(), jc.ErrorIsNil)
}

func (f *fixture) open(c *gc.C, config store.Config) *store.Store {
	s, err := store.Open(f.ctx, config)
	c.Assert(err, jc.ErrorIsNil)
	return s
}

func (f *fixture) reopen(c *gc.C) {
	c.Assert(f.store.Close(), jc.ErrorIsNil)
	f.store = f.open(c, f.config)
}

func (f *fixture) update(c *gc.C, fn func(*store.Tx)) {
	c.Assert(f.store.Update(f.ctx, func(tx *store.Tx) error { fn(tx); return nil }), jc.ErrorIsNil)
}

func (f *fixture) view(c *gc.C, fn func(store.Reader)) {
	c.Assert(f.store.View(f.ctx, func(r store.Reader) error { fn(r); return nil }), jc.ErrorIsNil)
}

func (f *fixture) put(c *gc.C, key string, value any) {
	f.update(c, func(tx *store.Tx) { tx.Put(key, value) })
}

func (f *fixture) number(c *gc.C, key string) (n int) {
	f.view(c, func(r store.Reader) { n, _ = store.Get[int](r, key) })
	return n
}

// eventually waits for a condition that nothing announces.
func (f *fixture) eventually(c *gc.C, what string, holds func() bool) {
	for !holds() {
		select {
		case <-time.After(2 * time.Millisecond):
		case <-f.ctx.Done():
			c.Fatalf("timed out waiting until %s", what)
		}
	}
}

func increment(tx *store.Tx) error {
	n, _ := store.Get[int](tx, "counter")
	tx.Put("counter", n+1)
	return nil
}

// dependencies says which changes concern which reads. Transactions and
// watchers must agree on every one.
var dependencies = []struct {
	about    string
	read     func(store.Reader)
	change   func(*store.Tx)
	concerns bool
}{
	{"Get, new value", getKey("a/1"), putKey("a/1"), true},
	{"Get, deleted", getKey("a/1"), deleteKey("a/1"), true},
	{"Get, created", getKey("a/9"), putKey("a/9"), true},
	{"Get, longer key", getKey("a/1"), putKey("a/10"), false},
	{"Has, new value", func(r store.Reader) { store.Has(r, "a/1") }, putKey("a/1"), false},
	{"Has, deleted", func(r store.Reader) { store.Has(r, "a/1") }, deleteKey("a/1"), true},
	{"List, new value", listKeys("a/"), putKey("a/1"), true},
	{"List, created", listKeys("a/"), putKey("a/x/y/z"), true},
	{"List, deleted", listKeys("a/"), deleteKey("a/2"), true},
	{"List, deleted further down", listKeys("a/"), deleteKey("a/deep/1"), true},
	{"List, deleted further up", listKeys("a/deep/"), deleteKey("a/1"), false},
	{"List, deleted elsewhere", listKeys("a/"), deleteKey("b/1"), false},
	{"List of part of a name, deleted", listKeys("a/de"), deleteKey("a/deep/1"), true},
	{"List of part of a name, sibling created", listKeys("a/de"), putKey("a/3"), false},
	{"Keys, new value", func(r store.Reader) { store.Keys(r, "a/") }, putKey("a/1"), false},
	{"Keys, created", func(r store.Reader) { store.Keys(r, "a/") }, putKey("a/3"), true},
	{"Keys, deleted", func(r store.Reader) { store.Keys(r, "a/") }, deleteKey("a/2"), true},
	{"Any, one more", func(r store.Reader) { store.Any(r, "b/") }, putKey("b/2"), false},
	{"Any, emptied", func(r store.Reader) { store.Any(r, "b/") }, deleteKey("b/1"), true},
	{"Any, the first", func(r store.Reader) { store.Any(r, "c/") }, putKey("c/1"), true},
	{"GetBulk, new value", func(r store.Reader) { store.GetBulk[int](r, "a/1") }, func(tx *store.Tx) { tx.PutBulk("a/1", 7) }, true},
	{"GetBulk, mirrored namesake", func(r store.Reader) { store.GetBulk[int](r, "a/1") }, putKey("a/1"), false},
	{"BulkKeys, deleted", func(r store.Reader) { store.BulkKeys(r, "a/") }, func(tx *store.Tx) { tx.DeleteBulk("a/1") }, true},
}

func getKey(key string) func(store.Reader) { return func(r store.Reader) { store.Get[int](r, key) } }
func listKeys(prefix string) func(store.Reader) {
	return func(r store.Reader) { store.List[int](r, prefix) }
}
func putKey(key string) func(*store.Tx)    { return func(tx *store.Tx) { tx.Put(key, 7) } }
func deleteKey(key string) func(*store.Tx) { return func(tx *store.Tx) { tx.Delete(key) } }

// populate resets the store to what dependencies expects.
func populate(tx *store.Tx) {
	tx.DeletePrefix("")
	for _, key := range []string{"a/1", "a/2", "a/deep/1", "b/1"} {
		tx.Put(key, 1)
	}
	tx.PutBulk("a/1", 1)
}

func is(target error) func(error) bool {
	return func(err error) bool { return errors.Is(err, target) }
}
