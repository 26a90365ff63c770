package charmhub

import (
	"context"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/juju/clock/testclock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/proxy"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charmhub/hubtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

type hubSuite struct {
	server *hubtest.Server
	clock  *testclock.Clock
	client *Client
}

var _ = gc.Suite(&hubSuite{})

func (s *hubSuite) SetUpTest(*gc.C) {
	s.server, s.clock = hubtest.Start(), testclock.NewClock(time.Time{})
	s.client = New(Config{URL: s.server.URL + "/"}, s.clock)
	s.server.Publish(hubtest.Release{Name: "db", Channel: "14/stable", Ubuntu: "22.04", Revision: 1, Archive: []byte("one")})
	s.server.Publish(hubtest.Release{Name: "db", Channel: "14/stable", Ubuntu: "24.04", Revision: 2, Archive: []byte("two")})
}

func (s *hubSuite) TearDownTest(*gc.C) { s.server.Close() }

func (s *hubSuite) resolve(q Query) (Release, error) {
	q.Architecture = "amd64"
	return s.client.Resolve(context.Background(), q)
}

func (s *hubSuite) TestResolve(c *gc.C) {
	jammy := charm.Base{Name: "ubuntu", Channel: "22.04"}
	for _, t := range []struct {
		q        Query
		revision int
	}{{Query{}, 2}, {Query{Channel: "14"}, 2}, {Query{Base: jammy}, 1}, {Query{Prefer: []charm.Base{{}, jammy}}, 1}, {Query{Revision: new(1)}, 1}} {
		t.q.Name = "db"
		release, err := s.resolve(t.q)
		c.Check(err, jc.ErrorIsNil)
		c.Check([]any{release.Revision, release.Channel.String()}, jc.DeepEquals, []any{t.revision, "14/stable"})
	}
	_, err := s.resolve(Query{Name: "db", Channel: "15/edge"})
	c.Check(err, gc.ErrorMatches, `cannot find "db" in channel 15/edge for amd64\nIt has 14/stable for all.`)
	_, err = s.resolve(Query{Name: "web"})
	c.Check(errors.Is(err, errors.NotFound), jc.IsTrue, gc.Commentf("%v", err))
	for _, q := range []Query{{Name: "../db"}, {Name: "db", Channel: "14/stabel"}, {Name: "db", Channel: "edge/a/b"}} {
		_, err = s.resolve(q)
		c.Check(errors.Is(err, errors.NotValid), jc.IsTrue, gc.Commentf("%v", err))
	}
}

func (s *hubSuite) TestFindCanDoWithoutSomeFields(c *gc.C) {
	s.server.Fail(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) })
	for _, version := range []string{"", "1"} {
		found, err := s.client.Find(context.Background(), Search{Text: "db"})
		c.Assert(err, jc.ErrorIsNil)
		c.Assert(found, gc.HasLen, 1)
		c.Check([]string{found[0].Result.Summary, found[0].Default.Revision.Version}, jc.DeepEquals, []string{"About db", version})
	}
	err := s.client.call(context.Background(), "info/db?fields=result.colour", nil, &Entry{})
	c.Check(err, gc.ErrorMatches, "Charmhub says: Invalid field: result.colour")
}

func busy(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Retry-After", "0")
	w.WriteHeader(http.StatusServiceUnavailable)
}

func (s *hubSuite) TestRetriesAreBounded(c *gc.C) {
	s.server.Fail(busy, busy, busy, nil, busy, busy, busy, busy)
	_, err := s.client.Info(context.Background(), "db")
	c.Check(err, jc.ErrorIsNil)
	_, err = s.client.Info(context.Background(), "db")
	c.Check(err, gc.ErrorMatches, `(?s).*503 Service Unavailable \(tried 4 times\).*`)
}

func (s *hubSuite) TestDownloadsAreChecked(c *gc.C) {
	release, err := s.resolve(Query{Name: "db"})
	c.Assert(err, jc.ErrorIsNil)
	var content []byte
	download := func() error {
		return s.client.Download(context.Background(), release.Download, 1<<30, func(r io.Reader) (err error) {
			content, err = io.ReadAll(r)
			return err
		})
	}
	s.server.Fail(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "owt") })
	c.Check(download(), gc.ErrorMatches, "the download has SHA-256 .*, but Charmhub promised .*")

	s.server.Fail(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "3")
		_, _ = io.WriteString(w, "t")
	})
	done := make(chan error)
	go func() { done <- download() }()
	for {
		select {
		case err := <-done:
			c.Check(err, jc.ErrorIsNil)
			c.Check(string(content), gc.Equals, "two")
			return
		case <-s.clock.Alarms():
			s.clock.Advance(firstDelay)
		}
	}
}

func (s *hubSuite) TestProxySettings(c *gc.C) {
	client := New(Config{Proxy: proxy.Settings{Https: "squid:3128", NoProxy: ".inside.invalid"}}, s.clock)
	proxyFor := func(address string) string {
		req, err := http.NewRequest(http.MethodGet, address, nil)
		c.Assert(err, jc.ErrorIsNil)
		via, err := client.http.Transport.(*http.Transport).Proxy(req)
		c.Assert(err, jc.ErrorIsNil)
		if via == nil {
			return ""
		}
		return via.String()
	}
	c.Check(proxyFor("https://hub.invalid"), gc.Equals, "http://squid:3128")
	c.Check(proxyFor("https://hub.inside.invalid"), gc.Equals, "")
}
