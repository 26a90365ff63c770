package blobstore_test

import (
	"io"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/blobstore"
)

func Test(t *testing.T) { gc.TestingT(t) }

const abcSHA = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

type suite struct {
	dir   string
	store *blobstore.Store
}

var _ = gc.Suite(&suite{})

func (s *suite) SetUpTest(c *gc.C) {
	s.dir = filepath.Join(c.MkDir(), "blobs")
	s.open(c)
}

func (s *suite) open(c *gc.C) {
	var err error
	s.store, err = blobstore.Open(s.dir)
	c.Assert(err, jc.ErrorIsNil)
}

func (s *suite) checkEmpty(c *gc.C) {
	_, err := s.store.Open(abcSHA)
	c.Check(errors.Is(err, errors.NotFound), jc.IsTrue)
	staged, err := filepath.Glob(filepath.Join(s.dir, "*", "*"))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(staged, gc.HasLen, 0)
}

func (s *suite) TestPutTwiceAndReopen(c *gc.C) {
	for range 2 {
		blob, err := s.store.Put(strings.NewReader("abc"), 3)
		c.Assert(err, jc.ErrorIsNil)
		c.Check(blob, gc.Equals, blobstore.Blob{SHA256: abcSHA, Size: 3})
	}
	s.open(c)
	file, err := s.store.Open(abcSHA)
	c.Assert(err, jc.ErrorIsNil)
	defer file.Close()
	c.Check(iotest.TestReader(file, []byte("abc")), jc.ErrorIsNil)
}

func (s *suite) TestFailedUploadLeavesNothing(c *gc.C) {
	_, err := s.store.Put(strings.NewReader("abc"), 2)
	c.Check(errors.Is(err, errors.QuotaLimitExceeded), jc.IsTrue)
	c.Check(err, gc.ErrorMatches, "cannot store file: it is larger than the limit of 2 B")
	_, err = s.store.Put(io.MultiReader(strings.NewReader("abc"), iotest.ErrReader(io.ErrUnexpectedEOF)), 9)
	c.Check(errors.Is(err, io.ErrUnexpectedEOF), jc.IsTrue)
	s.checkEmpty(c)
}

func (s *suite) TestStagedContentGoesUnlessCommitted(c *gc.C) {
	for _, abandon := range []func(*blobstore.Staged){(*blobstore.Staged).Discard, func(*blobstore.Staged) { s.open(c) }} {
		staged, err := s.store.Stage(strings.NewReader("abc"), 3)
		c.Assert(err, jc.ErrorIsNil)
		c.Check(staged.Path, jc.IsNonEmptyFile)
		abandon(staged)
		s.checkEmpty(c)
	}
}

func (s *suite) TestOpenTakesOnlyHashes(c *gc.C) {
	for _, name := range []string{"", "staging", "a/../" + abcSHA[5:], strings.ToUpper(abcSHA)} {
		_, err := s.store.Open(name)
		c.Check(errors.Is(err, errors.NotValid), jc.IsTrue)
	}
}

func (s *suite) TestSweepSparesWhatMayYetBeRecorded(c *gc.C) {
	put := func() {
		_, err := s.store.Put(strings.NewReader("abc"), 3)
		c.Assert(err, jc.ErrorIsNil)
	}
	sweep := func(inUse bool, want int) {
		deleted, err := s.store.Sweep(map[string]bool{abcSHA: inUse})
		c.Assert(err, jc.ErrorIsNil)
		c.Assert(deleted, gc.Equals, want)
	}
	put()
	sweep(false, 0)
	put()
	sweep(false, 0)
	sweep(true, 0)
	sweep(false, 0)
	sweep(false, 1)
	s.checkEmpty(c)
}
