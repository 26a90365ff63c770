package apiserver_test

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/blobstore"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/peers"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
)

// peersSuite plays controller 1, beside a real controller 0 and a controller 2 that is down.
type peersSuite struct {
	*apiservertest.Server
	ctx    context.Context
	cancel context.CancelFunc
	list   []peers.Peer
	groups []*peers.Group
}

var _ = gc.Suite(&peersSuite{})

func (s *peersSuite) SetUpTest(c *gc.C) {
	s.ctx, s.cancel = context.WithTimeout(context.Background(), 3*time.Minute)
	s.Server, s.groups = apiservertest.Start(c), nil
	_, err := s.State.EnableHA(s.ctx, state.HAArgs{})
	c.Assert(err, jc.ErrorIsNil)
	primacy := s.State.Primacy("0")
	_, err = primacy.Claim(s.ctx, time.Hour)
	c.Assert(err, jc.ErrorIsNil)
	// The server cannot even dial this host, so it sends nothing anywhere.
	c.Assert(primacy.SetSeat(s.ctx, "1", state.Learning, "]"), jc.ErrorIsNil)
	s.list = []peers.Peer{{ID: "0", Address: s.Addr, Voter: true}, {ID: "1", Voter: true}, {ID: "2", Address: "127.0.0.1:0", Voter: true}}
}

func (s *peersSuite) TearDownTest(c *gc.C) {
	s.cancel()
	for _, group := range s.groups {
		group.Close()
	}
	s.Close(c)
}

func (s *peersSuite) group(c *gc.C, self string, ca *pki.CA) *peers.Group {
	group, err := peers.New(peers.Config{Self: self, CA: ca, Clock: clock.WallClock, List: func() []peers.Peer { return append([]peers.Peer{}, s.list...) }})
	c.Assert(err, jc.ErrorIsNil)
	s.groups = append(s.groups, group)
	return group
}

func (s *peersSuite) TestOnlyControllersAreAnswered(c *gc.C) {
	ask := func(self string, ca *pki.CA) error {
		_, err := peers.Call[[]string](s.ctx, s.group(c, self, ca), s.list[0], peers.MissingBlobsRoute, struct{}{})
		return err
	}
	c.Check(ask("1", s.PeerCA), jc.ErrorIsNil)
	c.Check(ask("7", s.PeerCA), gc.ErrorMatches, "machine 7 is not a controller")
	foreign, err := pki.NewCA("foreign", time.Now())
	c.Assert(err, jc.ErrorIsNil)
	c.Check(errors.Is(ask("1", foreign), peers.ErrUnreachable), jc.IsTrue)
}

func (s *peersSuite) TestAControllerAtALostOnesAddressDoesNotAnswerForIt(c *gc.C) {
	lost := peers.Peer{ID: "2", Address: s.Addr}
	_, err := peers.Call[[]string](s.ctx, s.group(c, "1", s.PeerCA), lost, peers.MissingBlobsRoute, struct{}{})
	c.Check(err, gc.ErrorMatches, "controller machine 2 does not answer: machine 0 has its address")
	c.Check(errors.Is(err, peers.ErrUnreachable), jc.IsTrue)
}

func (s *peersSuite) TestBlobsNeedAMajorityAndComeFromAnyController(c *gc.C) {
	own, err := blobstore.Open(c.MkDir())
	c.Assert(err, jc.ErrorIsNil)
	blobs := own.Replicated(s.group(c, "1", s.PeerCA).Blobs(s.ctx, own))
	sent, err := blobs.Put(strings.NewReader("sent"), 10)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(s.Blobs.Missing(map[string]bool{sent.SHA256: true}), gc.HasLen, 0)

	theirs, err := s.Blobs.Put(strings.NewReader("theirs"), 10)
	c.Assert(err, jc.ErrorIsNil)
	file, err := blobs.Open(theirs.SHA256)
	c.Assert(err, jc.ErrorIsNil)
	defer file.Close()
	content, err := io.ReadAll(file)
	c.Check(string(content), gc.Equals, "theirs", gc.Commentf("%v", err))

	s.Stop(c)
	_, err = blobs.Put(strings.NewReader("alone"), 10)
	c.Check(err, gc.ErrorMatches, "(?s).*cannot copy it to a majority of the controllers.*")
}

func (s *peersSuite) TestPresenceIsHeardAsItChanges(c *gc.C) {
	agent := names.NewMachineTag(statetest.AddMachine(c, s.Model))
	conn := s.Agent(c, agent)
	presence := facade.NewPresence(func(string, names.Tag) {})
	seen := false
	for change, err := range peers.Stream[facade.PresenceChange](s.ctx, s.group(c, "1", s.PeerCA), s.list[0], "presence", struct{}{}) {
		c.Assert(err, jc.ErrorIsNil)
		presence.Hear("0", change)
		if !presence.Connected(statetest.ModelUUID, agent) {
			break
		}
		seen = true
		conn.Close()
	}
	c.Check(seen, jc.IsTrue)
}

func (s *peersSuite) TestLogsAreMergedInOrderOfTime(c *gc.C) {
	own, err := logstore.Open(logstore.Config{Dir: c.MkDir()})
	c.Assert(err, jc.ErrorIsNil)
	began := time.Now()
	write := func(logs *logstore.Store, letter rune) {
		record := logstore.Record{Time: began.Add(time.Duration(letter)), Message: string(letter)}
		c.Assert(logs.Append(statetest.ModelUUID, []logstore.Record{record}), jc.ErrorIsNil)
	}
	for i, letter := range "abcde" {
		write([]*logstore.Store{own, s.Logs}[i%2], letter)
	}
	group := s.group(c, "1", s.PeerCA)
	read := func(query logstore.Query, after func(text string)) (text string) {
		c.Assert(group.ReadLog(s.ctx, own, statetest.ModelUUID, query, func(r logstore.Record) error {
			text += r.Message
			after(text)
			return nil
		}), jc.ErrorIsNil)
		return text
	}
	c.Check(read(logstore.Query{Replay: true}, func(string) {}), gc.Matches, "abcdesome records are missing: controller machine 2 does not answer.*")
	s.list = s.list[:2]
	c.Check(read(logstore.Query{Backlog: 3, MaxLines: 3}, func(string) {}), gc.Equals, "cde")
	c.Check(read(logstore.Query{Backlog: 2, Follow: true, MaxLines: 3}, func(text string) {
		if text == "de" {
			write(s.Logs, 'f')
		}
	}), gc.Equals, "def")
}
