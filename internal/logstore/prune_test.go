package logstore_test

import (
	"os"
	"slices"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/logstore"
)

func (s *suite) onDisk(c *gc.C) (size int64) {
	for _, file := range s.files(c) {
		info, err := os.Stat(file)
		c.Assert(err, jc.ErrorIsNil)
		size += info.Size()
	}
	c.Check(s.store.Usage()[model].Bytes, gc.Equals, size)
	return size
}

func (s *suite) TestFloodsPushOutOnlyTheirOwn(c *gc.C) {
	for round, message := range numbers(0, 30) {
		s.log(c, model, message)
		for _, entity := range []string{"unit-loud-0", "unit-loud-1", "unit-loud-2"} {
			c.Assert(s.store.Append(model, slices.Repeat([]logstore.Record{{Entity: entity, Message: message}}, 40)), jc.ErrorIsNil)
		}
		c.Assert(s.onDisk(c), jc.LessThan, s.config.ModelBudget)
		if round == 15 {
			s.open(c)
		}
	}
	quiet := []string{"machine-0"}
	c.Check(s.read(c, model, logstore.Query{Replay: true, IncludeEntity: quiet}), jc.DeepEquals, numbers(0, 30))
	c.Check(s.read(c, model, logstore.Query{Backlog: 25, IncludeEntity: quiet}), jc.DeepEquals, numbers(5, 30))
	loud := s.read(c, model, logstore.Query{Replay: true, IncludeEntity: []string{"unit-loud-1"}})
	c.Check(slices.Compact(loud), jc.DeepEquals, numbers(27, 30))
	c.Check(s.store.Usage()[model].Pruned, jc.GreaterThan, s.config.ModelBudget)
}

func (s *suite) TestSmallerBudgetHoldsAtOnceAndFromThenOn(c *gc.C) {
	s.log(c, model, numbers(0, 300)...)
	c.Assert(s.store.Prune(8<<10, 0, time.Now()), jc.ErrorIsNil)
	c.Check(s.onDisk(c), jc.LessThan, int64(8<<10))
	s.log(c, model, numbers(300, 600)...)
	c.Check(s.onDisk(c), jc.LessThan, int64(8<<10))
	c.Check(s.read(c, model, logstore.Query{Backlog: 50}), jc.DeepEquals, numbers(550, 600))
}

func (s *suite) TestOldRecordsGoFromALogThatNeverFills(c *gc.C) {
	const age = 80 * time.Hour
	now := time.Now()
	prune := func(after time.Duration) []string {
		c.Assert(s.store.Prune(s.config.ModelBudget, age, now.Add(after)), jc.ErrorIsNil)
		return s.read(c, model, logstore.Query{Replay: true})
	}
	s.log(c, model, "old")
	c.Check(prune(0), gc.HasLen, 1)
	c.Check(prune(age/2), gc.HasLen, 1)
	s.log(c, model, "new")
	c.Assert(os.Chtimes(s.files(c)[1], time.Time{}, now.Add(age/2)), jc.ErrorIsNil)
	c.Check(prune(age+time.Hour), jc.DeepEquals, []string{"new"})
	c.Check(prune(2*age), gc.HasLen, 0)
	c.Check(s.files(c), gc.HasLen, 0)
}

func (s *suite) TestAgentsDropsAreCounted(c *gc.C) {
	c.Assert(s.store.Append(model, []logstore.Record{{Dropped: 3}, {}, {Dropped: 4}}), jc.ErrorIsNil)
	c.Check(s.store.Usage()[model].Dropped, gc.Equals, int64(7))
}
