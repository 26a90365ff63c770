package apiserver_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/audit"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
)

// revocationSuite changes users through state, as another controller would.
type revocationSuite struct{ serverSuite }

var _ = gc.Suite(&revocationSuite{})

func (s *revocationSuite) writer(c *gc.C, name string) api.Info {
	return s.Info(statetest.ModelUUID, s.AddUser(c, name, statetest.ModelUUID, state.WriteAccess))
}

func (s *revocationSuite) revoke(name string, level state.Access) error {
	return s.Model.ChangeAccess(s.ctx, state.AccessChange{User: name, Level: level, Revoke: true})
}

func (s *revocationSuite) TestEveryWayOutReachesWhatIsOpen(c *gc.C) {
	for name, shutOut := range map[string]func(name string) error{
		"revoked": func(name string) error { return s.revoke(name, state.ReadAccess) },
		"no-login": func(name string) error {
			return s.State.ChangeControllerAccess(s.ctx, state.AccessChange{User: name, Level: state.LoginAccess, Revoke: true})
		},
		"disabled": func(name string) error { return s.State.DisableUser(s.ctx, name) },
		"removed":  func(name string) error { return s.State.RemoveUser(s.ctx, name) },
		"changed":  func(name string) error { return s.State.SetUserPassword(s.ctx, name, "another hash", "") },
		"reset": func(name string) error {
			_, err := s.State.ResetUserPassword(s.ctx, name)
			return err
		},
	} {
		c.Log(name)
		info := s.writer(c, name)
		conn, stream := s.Open(c, info), s.dial(c, modelPath+"/log", credentials(info))
		_, first, err := stream.Read(s.ctx)
		c.Assert(err, jc.ErrorIsNil)
		c.Assert(string(first), gc.Equals, "{}\n")

		watcher, err := conn.WatchAll(s.ctx)
		c.Assert(err, jc.ErrorIsNil)
		watched := make(chan error, 1)
		go func() {
			var err error
			for err == nil {
				_, err = watcher.Next(s.ctx)
			}
			watched <- err
		}()

		c.Assert(shutOut(name), jc.ErrorIsNil)
		c.Check(<-watched, gc.ErrorMatches, "(watcher was stopped: )?permission denied")
		_, err = conn.Status(s.ctx)
		c.Check(err, gc.ErrorMatches, "permission denied")
		_, last, err := stream.Read(s.ctx)
		c.Assert(err, jc.ErrorIsNil)
		c.Check(string(last), jc.Contains, "permission denied")
		c.Check(s.login(c, info), gc.Equals, params.CodeUnauthorized)
	}
}

func (s *revocationSuite) TestAnEndedLoginStaysEndedAndIsDropped(c *gc.C) {
	info := s.writer(c, "bob")
	beforeDisabling := s.Open(c, info)
	c.Assert(s.State.DisableUser(s.ctx, "bob"), jc.ErrorIsNil)
	c.Assert(s.State.EnableUser(s.ctx, "bob"), jc.ErrorIsNil)
	beforeRemoval := s.Open(c, info)
	_, err := beforeDisabling.Status(s.ctx)
	c.Check(err, gc.ErrorMatches, "permission denied")

	c.Assert(s.State.RemoveUser(s.ctx, "bob"), jc.ErrorIsNil)
	s.writer(c, "bob")
	_, err = beforeRemoval.Status(s.ctx)
	c.Check(err, gc.ErrorMatches, "permission denied")

	s.clock.Advance(loginTimeout)
	s.eventually(c, "both are dropped", func() bool { return beforeDisabling.Err() != nil && beforeRemoval.Err() != nil })
}

func (s *revocationSuite) TestAConnectionFollowsItsUsersLevel(c *gc.C) {
	conn := s.Open(c, s.writer(c, "bob"))
	set := func() error { return conn.SetModelConfig(s.ctx, map[string]any{"colour": "red"}) }
	c.Assert(s.revoke("bob", state.WriteAccess), jc.ErrorIsNil)
	c.Check(set(), gc.ErrorMatches, "permission denied")
	_, err := conn.Status(s.ctx)
	c.Check(err, jc.ErrorIsNil)
	c.Assert(s.Model.ChangeAccess(s.ctx, state.AccessChange{User: "bob", Level: state.WriteAccess}), jc.ErrorIsNil)
	c.Check(set(), jc.ErrorIsNil)
}

func (s *revocationSuite) TestAStalledUploadIsCutOff(c *gc.C) {
	body, sender := io.Pipe()
	defer sender.Close()
	req, err := http.NewRequestWithContext(s.ctx, http.MethodPost, "https://"+s.Addr+modelPath+"/charms", body)
	c.Assert(err, jc.ErrorIsNil)
	req.Header = credentials(s.writer(c, "bob"))
	done := make(chan struct{})
	go func() {
		defer close(done)
		if resp, err := s.http.Do(req); err == nil {
			resp.Body.Close()
		}
	}()
	logged := func(text string) func() bool {
		return func() bool { return contains(s.AuditPath, text) }
	}
	s.eventually(c, "the upload has begun", logged("POST /charms"))
	c.Assert(s.revoke("bob", state.WriteAccess), jc.ErrorIsNil)
	s.eventually(c, "the upload has ended", logged(`"outcome"`))
	sender.Close()
	<-done
}

func contains(path, text string) bool {
	data, _ := os.ReadFile(path)
	return strings.Contains(string(data), text)
}

// serve runs fn as a method that a new writer has called, and that is open to the roles in who.
func (s *revocationSuite) serve(c *gc.C, who facade.Role, fn func(context.Context) error) ([]params.AuditRecord, error) {
	s.writer(c, "bob")
	user, err := state.Read(s.ctx, s.State, func(v state.View) (state.User, error) { return v.User("bob") })
	c.Assert(err, jc.ErrorIsNil)
	log := audit.New(audit.Config{Path: filepath.Join(c.MkDir(), "audit.log"), Clock: s.clock})
	call := &facade.Context{
		Services: &facade.Services{State: s.State, Clock: s.clock, Audit: log}, ModelUUID: statetest.ModelUUID,
		Caller: facade.Caller{Tag: names.NewUserTag("bob"), Login: state.Login{ID: "1", Stamp: user.Stamp}},
	}
	_, failure := call.Serve(s.ctx, facade.Request{Name: "New.Method", Who: who}, func(ctx context.Context, _ *facade.Context) (any, error) {
		return nil, fn(ctx)
	})
	records, err := log.Read(s.ctx, params.AuditQuery{})
	c.Assert(err, jc.ErrorIsNil)
	return records, failure
}

func (s *revocationSuite) TestABlockedCallEnds(c *gc.C) {
	_, err := s.serve(c, facade.ModelReader, func(ctx context.Context) error {
		c.Assert(s.revoke("bob", state.ReadAccess), jc.ErrorIsNil)
		return errors.Annotate(s.State.Watch(ctx, func(state.View) (bool, error) { return false, nil }), "cannot watch")
	})
	c.Check(facade.WireError(err), jc.DeepEquals, &params.Error{Message: "permission denied", Code: params.CodeUnauthorized})
}

func (s *revocationSuite) TestACallUnderWayCommitsNothingAfterwards(c *gc.C) {
	_, err := s.serve(c, facade.ModelWriter, func(ctx context.Context) error {
		c.Assert(s.revoke("bob", state.WriteAccess), jc.ErrorIsNil)
		_, err := s.Model.AddMachine(context.WithoutCancel(ctx), state.MachineArgs{})
		return err
	})
	c.Check(fmt.Sprint(err), jc.Contains, "permission denied")
	c.Check(statetest.Read(c, s.Model, state.ModelView.Machines), gc.HasLen, 0)
}

func (s *revocationSuite) TestAMethodThatPassesForAReadIsAuditedIfItWrites(c *gc.C) {
	records, err := s.serve(c, facade.ModelReader, func(ctx context.Context) error {
		_, err := s.Model.AddMachine(ctx, state.MachineArgs{})
		return err
	})
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(records, gc.HasLen, 1)
	c.Check(records[0].Call+" "+records[0].Outcome, gc.Equals, "New.Method ok")
}
