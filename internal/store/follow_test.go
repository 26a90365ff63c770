package store_test

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/store"
)

type followSuite struct{ fixture }

var _ = gc.Suite(&followSuite{})

func (s *followSuite) TestVisitsExactlyWhatAChangeConcerns(c *gc.C) {
	write := func(key string, value int) {
		err := s.store.Update(s.ctx, func(tx *store.Tx) error {
			if value == 0 {
				tx.Delete(key)
			} else {
				tx.Put(key, value)
			}
			return nil
		})
		c.Assert(err, jc.ErrorIsNil)
	}
	write("things/a", 1)
	write("things/b", 1)
	f := s.store.Follow([]string{"things/"}, func(store.Reader) []string { return []string{"extra"} })
	defer f.Close()
	meanwhile := func() {}
	expect := func(want ...string) {
		var visited []string
		err := f.Refresh(s.ctx, func(key string, r store.Reader) {
			visited = append(visited, key)
			store.Get[int](r, "status/"+key)
			meanwhile()
		})
		c.Assert(err, jc.ErrorIsNil)
		c.Check(visited, jc.DeepEquals, want)
	}
	expect("extra", "things/a", "things/b")
	expect()

	write("status/things/b", 1)
	write("status/extra", 1)
	<-f.Stale()
	expect("things/b")

	c.Log("What came and went is visited once, and then forgotten.")
	write("things/c", 1)
	write("things/c", 0)
	expect("things/c")
	write("status/things/c", 1)
	expect()

	c.Log("A change to a read that is not yet watched is not missed.")
	write("things/d", 1)
	meanwhile = func() { write("status/things/d", 1) }
	expect("things/d")
	meanwhile = func() {}
	expect("things/d")

	f.Touch("things/a")
	expect("things/a")
	s.store.Reload()
	expect("extra", "things/a", "things/b", "things/d")
}
