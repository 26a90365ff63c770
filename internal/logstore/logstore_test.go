package logstore_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/logstore"
)

func Test(t *testing.T) { gc.TestingT(t) }

const (
	model      = "11111111-1111-4111-8111-111111111111"
	otherModel = "22222222-2222-4222-8222-222222222222"
)

type suite struct {
	config logstore.Config
	store  *logstore.Store
}

var _ = gc.Suite(&suite{})

func (s *suite) SetUpTest(c *gc.C) {
	s.config = logstore.Config{Dir: c.MkDir(), ModelBudget: 32 << 10}
	s.open(c)
}

func (s *suite) open(c *gc.C) {
	var err error
	s.store, err = logstore.Open(s.config)
	c.Assert(err, jc.ErrorIsNil)
}

func (s *suite) log(c *gc.C, model string, messages ...string) {
	records := make([]logstore.Record, len(messages))
	for i, message := range messages {
		records[i] = logstore.Record{Entity: "machine-0", Message: message}
	}
	c.Assert(s.store.Append(model, records), jc.ErrorIsNil)
}

func (s *suite) read(c *gc.C, model string, query logstore.Query) (messages []string) {
	c.Assert(s.store.Read(context.Background(), model, query, func(r logstore.Record) error {
		messages = append(messages, r.Message)
		return nil
	}), jc.ErrorIsNil)
	return messages
}

func (s *suite) files(c *gc.C) []string {
	files, err := filepath.Glob(filepath.Join(s.config.Dir, model, "*"))
	c.Assert(err, jc.ErrorIsNil)
	return files
}

func numbers(from, to int) (texts []string) {
	for n := from; n < to; n++ {
		texts = append(texts, fmt.Sprint(n))
	}
	return texts
}

func (s *suite) TestQueries(c *gc.C) {
	c.Assert(s.store.Append(model, []logstore.Record{
		{Time: time.Unix(1, 0), Entity: "machine-0", Level: loggo.DEBUG, Module: "juju.worker", Message: "a"},
		{Time: time.Unix(2, 0), Entity: "unit-web-0", Level: loggo.ERROR, Module: "juju.worker.uniter", Message: "b"},
		{Time: time.Unix(3, 0), Entity: "unit-web-1", Level: loggo.INFO, Module: "juju.workers", Message: "c", Labels: []string{"http"}},
		{Time: time.Unix(4, 0), Entity: "unit-db-0", Level: loggo.INFO, Module: "unit.db/0", Message: "d"},
	}), jc.ErrorIsNil)
	for want, query := range map[string]logstore.Query{
		"":     {},
		"abcd": {Backlog: 10},
		"cd":   {Backlog: 2},
		"a":    {Replay: true, Follow: true, MaxLines: 1},
		"b":    {Backlog: 1, Level: loggo.WARNING},
		"bcd":  {Since: time.Unix(2, 0)},
		"bc":   {Replay: true, IncludeEntity: []string{"unit-web-*"}},
		"bd":   {Replay: true, IncludeEntity: []string{"unit-*"}, ExcludeEntity: []string{"unit-web-1"}},
		"ab":   {Replay: true, IncludeModule: []string{"juju.worker"}},
		"d":    {Replay: true, ExcludeModule: []string{"juju"}},
		"c":    {Replay: true, IncludeLabel: []string{"http"}},
		"abd":  {Replay: true, ExcludeLabel: []string{"http"}},
	} {
		c.Check(strings.Join(s.read(c, model, query), ""), gc.Equals, want)
	}
}

func (s *suite) TestBudgetDropsOnlyThatModelsOldest(c *gc.C) {
	s.log(c, otherModel, "quiet")
	s.log(c, model, numbers(0, 1000)...)
	s.open(c)
	s.log(c, model, numbers(1000, 2000)...)

	c.Check(s.onDisk(c), jc.LessThan, s.config.ModelBudget)
	kept := s.read(c, model, logstore.Query{Replay: true})
	c.Check(len(kept), jc.GreaterThan, 200)
	c.Check(kept, jc.DeepEquals, numbers(2000-len(kept), 2000))
	c.Check(s.read(c, model, logstore.Query{Backlog: 100}), jc.DeepEquals, numbers(1900, 2000))
	c.Check(s.read(c, otherModel, logstore.Query{Replay: true}), jc.DeepEquals, []string{"quiet"})
}

func (s *suite) TestFollowsAcrossFilesUntilRemoved(c *gc.C) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	s.log(c, model, "0")
	var got []string
	err := s.store.Read(ctx, model, logstore.Query{Backlog: 1, Follow: true}, func(r logstore.Record) error {
		if got = append(got, r.Message); len(got) == 100 {
			return s.store.Remove(model)
		}
		s.log(c, model, fmt.Sprint(len(got)))
		return nil
	})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(got, jc.DeepEquals, numbers(0, 100))
	models, err := s.store.Models()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(models, gc.HasLen, 0)
}

func (s *suite) TestRecordCutShortByACrash(c *gc.C) {
	s.log(c, model, "whole", strings.Repeat("torn", 50))
	c.Assert(os.Truncate(s.files(c)[0], 250), jc.ErrorIsNil)
	s.open(c)
	s.log(c, model, "two\nlines")
	s.open(c)
	c.Check(s.read(c, model, logstore.Query{Backlog: 5}), jc.DeepEquals, []string{"whole", "two\nlines"})
}

func (s *suite) TestLongMessageIsCutShort(c *gc.C) {
	s.log(c, model, strings.Repeat("€", 1<<20))
	c.Check(s.read(c, model, logstore.Query{Backlog: 1})[0] == strings.Repeat("€", 64<<10/3)+" [truncated]", jc.IsTrue)
}

func (s *suite) TestModelMustBeAUUID(c *gc.C) {
	c.Check(errors.Is(s.store.Remove(".."), errors.NotValid), jc.IsTrue)
}
