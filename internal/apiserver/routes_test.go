package apiserver_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type routesSuite struct{ serverSuite }

var _ = gc.Suite(&routesSuite{})

func statusAndBody(c *gc.C, resp *http.Response) string {
	data, err := io.ReadAll(resp.Body)
	c.Assert(err, jc.ErrorIsNil)
	return fmt.Sprintf("%d %s", resp.StatusCode, data)
}

// fetch returns a reply's status and body, or the code of the refusal.
func (s *routesSuite) fetch(c *gc.C, conn *api.Conn, method, path string, content []byte) string {
	resp, err := conn.HTTP(s.ctx, method, path, bytes.NewReader(content))
	if err != nil {
		return params.ErrCode(err)
	}
	defer resp.Body.Close()
	return statusAndBody(c, resp)
}

func (s *routesSuite) TestHealth(c *gc.C) {
	health := func() string {
		resp, err := s.http.Get("https://" + s.Addr + "/health")
		c.Assert(err, jc.ErrorIsNil)
		defer resp.Body.Close()
		return statusAndBody(c, resp)
	}
	c.Check(health(), gc.Equals, "200 running\n")
	c.Assert(s.Store.Close(), jc.ErrorIsNil)
	c.Check(health(), gc.Matches, "503 .+\n")
}

func (s *routesSuite) TestUploadAndDownload(c *gc.C) {
	conn := s.Admin(c, statetest.ModelUUID)
	archive := charmtest.New("web").Bytes(c)
	url, err := conn.UploadCharm(s.ctx, bytes.NewReader(archive), int64(len(archive)))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(url, gc.Equals, "local:web-0")
	c.Check(s.fetch(c, conn, http.MethodPost, modelPath+"/charms?series=None", archive), gc.Equals, `200 {"charm-url":"local:web-1"}`+"\n")
	c.Check(s.fetch(c, conn, http.MethodPost, modelPath+"/charms?series=jammy", archive), gc.Equals, `200 {"charm-url":"local:jammy/web-2"}`+"\n")
	c.Check(s.fetch(c, conn, http.MethodPost, modelPath+"/charms?series=../x", archive), gc.Equals, params.CodeBadRequest)

	blob := fmt.Sprintf("/blobs/%x", sha256.Sum256(archive))
	c.Check(s.fetch(c, conn, http.MethodGet, modelPath+blob, nil), gc.Equals, "200 "+string(archive))
	c.Check(s.fetch(c, conn, http.MethodGet, "/model/"+statetest.ControllerModelUUID+blob, nil), gc.Equals, params.CodeNotFound)
	c.Check(s.fetch(c, conn, http.MethodGet, modelPath+"/blobs/..%2Fx", nil), gc.Equals, params.CodeNotFound)
}

func (s *routesSuite) TestBadUploadChangesNothing(c *gc.C) {
	conn := s.Admin(c, statetest.ModelUUID)
	const junk = "not a zip"
	_, err := conn.UploadCharm(s.ctx, strings.NewReader(junk), int64(len(junk)))
	c.Check(err, gc.ErrorMatches, "cannot add the charm: .*")
	c.Check(params.ErrCode(err), gc.Equals, params.CodeNotValid)
	_, err = s.Blobs.Open(fmt.Sprintf("%x", sha256.Sum256([]byte(junk))))
	c.Check(errors.Is(err, errors.NotFound), jc.IsTrue)

	// It is refused from its length, before anything is sent.
	_, err = conn.UploadCharm(s.ctx, strings.NewReader(junk), charm.MaxArchiveSize+1)
	c.Check(err, gc.ErrorMatches, "cannot add the charm: it is over the limit of 1.0 GiB")
	c.Check(statetest.Read(c, s.Model, state.ModelView.Charms), gc.HasLen, 0)
}

func (s *routesSuite) log(c *gc.C, entity string, level loggo.Level, message string) {
	c.Assert(s.Logs.Append(statetest.ModelUUID, []logstore.Record{{
		Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Entity: entity, Level: level, Module: "juju.x", Location: "x.go:1", Message: message,
	}}), jc.ErrorIsNil)
}

func (s *routesSuite) TestLogWireFormat(c *gc.C) {
	s.log(c, "unit-web-0", loggo.INFO, "hello")
	header := credentials(s.Info(statetest.ModelUUID, admin))
	for query, want := range map[string][]string{
		"replay=true": {`{}`, `{"tag":"unit-web-0","ts":"2026-01-02T03:04:05Z","sev":"INFO","mod":"juju.x","loc":"x.go:1","msg":"hello","lab":[]}`},
		"backlog=x":   {`{"error":{"message":"cannot use \"x\" for backlog: want a number, zero or more","code":"bad request"}}`},
	} {
		ws := s.dial(c, modelPath+"/log?"+query, header)
		for _, line := range want {
			_, data, err := ws.Read(s.ctx)
			c.Assert(err, jc.ErrorIsNil)
			c.Check(string(data), gc.Equals, line+"\n")
		}
	}
}

func (s *routesSuite) TestLogFilters(c *gc.C) {
	conn := s.Admin(c, statetest.ModelUUID)
	s.log(c, "unit-web-0", loggo.INFO, "a")
	s.log(c, "machine-0", loggo.ERROR, "b")
	s.log(c, "unit-web-1", loggo.WARNING, "c")
	for want, filter := range map[string]params.LogFilter{
		"abc": {Replay: true, NoTail: true},
		"ab":  {Replay: true, MaxLines: 2},
		"c":   {Backlog: 1, NoTail: true},
		"bc":  {Replay: true, NoTail: true, Level: loggo.WARNING},
		"ac":  {Replay: true, NoTail: true, IncludeEntity: []string{"unit-web-*"}},
		"":    {Replay: true, NoTail: true, ExcludeModule: []string{"juju"}},
	} {
		var got string
		for message, err := range conn.DebugLog(s.ctx, filter) {
			c.Assert(err, jc.ErrorIsNil)
			got += message.Message
		}
		c.Check(got, gc.Equals, want)
	}
}

func (s *routesSuite) TestFollowingTheLogEndsInAnErrorWhenTheServerStops(c *gc.C) {
	s.log(c, "machine-0", loggo.INFO, "old")
	next, stop := iter.Pull2(s.Admin(c, statetest.ModelUUID).DebugLog(s.ctx, params.LogFilter{Replay: true}))
	defer stop()
	message, err, _ := next()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(message.Message, gc.Equals, "old")
	s.log(c, "machine-0", loggo.INFO, "new")
	message, err, _ = next()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(message.Message, gc.Equals, "new")

	s.Stop(c)
	_, err, _ = next()
	c.Check(errors.Is(err, api.ErrBroken), jc.IsTrue, gc.Commentf("%v", err))
}
