package apiserver_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
)

const (
	loginTimeout = time.Minute
	pingFrame    = `{"request-id":9,"type":"Pinger","version":1,"request":"Ping"}`
)

type loginSuite struct{ serverSuite }

var _ = gc.Suite(&loginSuite{})

// loginFrame has the nulls and the extra keys that python-libjuju sends.
func loginFrame(info api.Info) string {
	return fmt.Sprintf(`{"request-id":1,"type":"Admin","version":3,"request":"Login","params":{"auth-tag":%q,"credentials":%q,"nonce":%q,`+
		`"client-version":"4.0.12","macaroons":null,"user-data":null}}`, info.Tag, info.Password, info.Nonce)
}

func credentials(info api.Info) http.Header {
	req := http.Request{Header: http.Header{params.NonceHeader: {info.Nonce}}}
	if info.Tag != nil {
		req.SetBasicAuth(info.Tag.String(), info.Password)
	}
	return req.Header
}

func (s *loginSuite) TestLoginResult(c *gc.C) {
	ws := s.dial(c, modelPath+"/api", http.Header{"Origin": {"https://dashboard.invalid"}})
	reply := s.exchange(c, ws, loginFrame(s.Info(statetest.ModelUUID, admin)))
	_, port, _ := net.SplitHostPort(s.Addr)
	c.Check(string(reply.Response), jc.JSONEquals, json.RawMessage(`{
		"server-version": "`+version.Current().String()+`",
		"controller-tag": "controller-`+statetest.ControllerUUID+`",
		"model-tag": "model-`+statetest.ModelUUID+`",
		"servers": [[{"value": "127.0.0.1", "type": "ipv4", "scope": "local-machine", "port": `+port+`}]],
		"user-info": {"identity": "user-admin", "display-name": "admin", "controller-access": "superuser", "model-access": "admin"},
		"facades": [
			{"name": "Action", "versions": [7]},
			{"name": "Addresses", "versions": [1]},
			{"name": "AgentCredentials", "versions": [1]},
			{"name": "AllWatcher", "versions": [3]},
			{"name": "Annotations", "versions": [2]},
			{"name": "Application", "versions": [19, 20]},
			{"name": "Bundle", "versions": [6]}, {"name": "Bundles", "versions": [1]}, {"name": "Charmhub", "versions": [1]},
			{"name": "Charms", "versions": [6, 7]},
			{"name": "Client", "versions": [6, 7, 8]}, {"name": "Disks", "versions": [1]}, {"name": "Engines", "versions": [1]},
			{"name": "Hooks", "versions": [1]},
			{"name": "Images", "versions": [1]},
			{"name": "KeyManager", "versions": [1]},
			{"name": "Leaders", "versions": [1]},
			{"name": "MachineManager", "versions": [10]},
			{"name": "MetricsDebug", "versions": [2]},
			{"name": "MinUnits", "versions": [1]},
			{"name": "ModelConfig", "versions": [3]}, {"name": "Payloads", "versions": [1]}, {"name": "Pinger", "versions": [1]},
			{"name": "Refresh", "versions": [1]}, {"name": "Resources", "versions": [3]},
			{"name": "SSHClient", "versions": [4]},
			{"name": "Secrets", "versions": [1, 2]},
			{"name": "Spaces", "versions": [6]},
			{"name": "Storage", "versions": [6]},
			{"name": "Strays", "versions": [1]},
			{"name": "Upgrades", "versions": [1]},
			{"name": "UserData", "versions": [1]},
			{"name": "Why", "versions": [1]}
		]}`))
	c.Check(s.exchange(c, ws, pingFrame), jc.DeepEquals, rawReply{Response: json.RawMessage("{}")})
	c.Check(s.exchange(c, ws, loginFrame(s.Info(statetest.ModelUUID, admin))).Error, gc.Equals, "already logged in")
}

func (s *loginSuite) TestRefusalsHaveTheWordsThatClientsCompare(c *gc.C) {
	const bad = "invalid entity name or password"
	for _, t := range []struct{ path, params, code, message string }{
		{"", `{"auth-tag":"user-admin","credentials":"wrong"}`, "unauthorized access", bad},
		{"", `{"auth-tag":"user-nobody","credentials":""}`, "unauthorized access", bad},
		{"", `{"auth-tag":"admin","credentials":"x"}`, "unauthorized access", bad},
		{"", `{"auth-tag":"application-web"}`, "unauthorized access", bad},
		{"", `null`, "no credentials provided", "no credentials provided"},
		{"", `{"auth-tag":5}`, "bad request", "cannot parse the arguments of Admin.Login: .*"},
		{"/model/" + otherUUID, `{"auth-tag":"user-admin"}`, "model not found", `unknown model: "` + otherUUID + `"`},
		{"/model/a%2Fb", `{"auth-tag":"user-admin"}`, "model not found", `unknown model: "a/b"`},
	} {
		reply := s.exchange(c, s.dial(c, t.path+"/api", nil), `{"request-id":1,"type":"Admin","version":3,"request":"Login","params":`+t.params+`}`)
		c.Check(reply.Code, gc.Equals, t.code)
		c.Check(reply.Error, gc.Matches, t.message)
	}
}

func (s *loginSuite) TestUnknownCalls(c *gc.C) {
	conn := s.Admin(c, "")
	code := func(facade string, version int, method string) string {
		return params.ErrCode(conn.Call(s.ctx, facade, version, method, nil, nil))
	}
	c.Check(code("Nonesuch", 1, "Ping"), gc.Equals, params.CodeNotImplemented)
	c.Check(code("Pinger", 2, "Ping"), gc.Equals, params.CodeNotImplemented)
	c.Check(code("Pinger", 1, "Pong"), gc.Equals, params.CodeNotImplemented)
	c.Check(conn.Call(s.ctx, "Admin", 3, "RedirectInfo", nil, nil), gc.ErrorMatches, "not redirected")
	c.Check(code("Admin", 2, "Login"), gc.Equals, params.CodeNotImplemented)
	c.Check(code("Client", 6, "FullStatus"), gc.Equals, params.CodeNotSupported)
}

func (s *loginSuite) TestOnlyTheTrueAgentHearsThatItIsDead(c *gc.C) {
	machine, err := s.Model.AddMachine(s.ctx, state.MachineArgs{})
	c.Assert(err, jc.ErrorIsNil)
	info := s.Info(statetest.ModelUUID, names.NewMachineTag(machine.ID))
	wrongNonce, wrongPassword := info, info
	wrongNonce.Nonce, wrongPassword.Password = "other", "other"
	after := func(err error, want string) {
		c.Assert(err, jc.ErrorIsNil)
		c.Check(s.login(c, info), gc.Equals, want)
		c.Check(s.login(c, wrongNonce), gc.Equals, params.CodeUnauthorized)
		c.Check(s.login(c, wrongPassword), gc.Equals, params.CodeUnauthorized)
	}
	after(s.Model.SetMachineCredentials(s.ctx, machine.ID, info.Password, info.Nonce), params.CodeNotProvisioned)
	after(s.Model.SetInstance(s.ctx, machine.ID, statetest.Instance(machine.ID)), "ok")
	_, err = s.Model.DestroyMachine(s.ctx, machine.ID, state.Removal{})
	c.Assert(err, jc.ErrorIsNil)
	after(s.Model.EnsureMachineDead(s.ctx, machine.ID), params.CodeDead)
	c.Assert(s.Model.MarkMachineForRemoval(s.ctx, machine.ID), jc.ErrorIsNil)
	after(s.Model.RemoveMachine(s.ctx, machine.ID), params.CodeDead)
}

func (s *loginSuite) TestGuessingIsLimitedOnEveryRoute(c *gc.C) {
	info := s.Info(statetest.ModelUUID, admin)
	guess := info
	guess.Password = "guess"
	for range 9 {
		c.Assert(s.login(c, guess), gc.Equals, params.CodeUnauthorized)
	}
	_, first, err := s.dial(c, modelPath+"/log", credentials(guess)).Read(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(string(first), jc.Contains, params.CodeUnauthorized)

	c.Check(s.login(c, info), gc.Equals, params.CodeTryAgain)
	c.Check(s.login(c, s.ControllerAgentInfo("")), gc.Equals, "ok")
	s.clock.Advance(5 * time.Second)
	c.Check(s.login(c, info), gc.Equals, "ok")
}

func (s *loginSuite) TestMessageLimitRisesWithLogin(c *gc.C) {
	ws := s.dial(c, "/api", nil)
	large := strings.Replace(pingFrame, "}", `,"params":{"x":"`+strings.Repeat("x", 64<<10)+`"}}`, 1)
	c.Check(s.exchange(c, ws, large).Error, gc.Matches, ".*over the limit of 64 KiB.*")
	c.Assert(s.exchange(c, ws, loginFrame(s.Info("", admin))).Error, gc.Equals, "")
	c.Check(s.exchange(c, ws, large).Error, gc.Equals, "")
}

func (s *loginSuite) TestTalkingWithoutLoggingInEnds(c *gc.C) {
	stranger, user := s.dial(c, "/api", nil), s.dial(c, "/api", nil)
	c.Assert(s.exchange(c, user, loginFrame(s.Info("", admin))).Error, gc.Equals, "")
	for range 2 {
		c.Check(s.exchange(c, stranger, pingFrame).Code, gc.Equals, params.CodeUnauthorized)
		c.Check(s.exchange(c, user, pingFrame).Error, gc.Equals, "")
		s.clock.Advance(loginTimeout / 2)
	}
	_, _, err := stranger.Read(s.ctx)
	c.Check(err, gc.NotNil)
	c.Check(s.ctx.Err(), jc.ErrorIsNil)
	c.Check(s.exchange(c, user, pingFrame).Error, gc.Equals, "")
}

func (s *loginSuite) TestStoreGoingDownIsALostConnection(c *gc.C) {
	conn := s.Admin(c, statetest.ModelUUID)
	c.Assert(s.Store.Close(), jc.ErrorIsNil)
	err := conn.Call(s.ctx, "Client", 6, "FullStatus", nil, nil)
	c.Check(errors.Is(err, api.ErrBroken), jc.IsTrue, gc.Commentf("%v", err))
}
