package uniter_test

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/bootid"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/uniter/hookcontext"
	"github.com/grigri-dev/grigri/internal/uniter/hooktool"
	"github.com/grigri-dev/grigri/internal/uniter/jujuexec"
	"github.com/grigri-dev/grigri/names"
)

// hostSuite has no machine agent, so a test plays the reboot itself.
type hostSuite struct{ rig }

var _ = gc.Suite(&hostSuite{})

func (s *hostSuite) request(c *gc.C) agentapi.Reboot {
	return statetest.Read(c, s.Model, func(v state.ModelView) agentapi.Reboot { return v.Reboot("0") })
}

func (a *unitAgent) awaitRebooting(c *gc.C, hooks ...string) {
	await(c, a.name+" to wait for a reboot", func() bool {
		return a.report()["activity"] == "waiting for the reboot that web/0 asked for" && a.status(c).Agent.Status == status.Rebooting
	})
	c.Check(a.news(), jc.DeepEquals, hooks)
}

func (a *unitAgent) reboot(c *gc.C) *unitAgent {
	a.stop(c)
	c.Assert(bootid.Renew(a.paths.DataDir), jc.ErrorIsNil)
	return a.start(c)
}

func (s *hostSuite) TestNoHookRunsBetweenTheRequestAndTheReboot(c *gc.C) {
	s.on(c, "install", `juju-reboot; touch "$dir/finished"`)
	web := s.deploy(c, s.charm("web"), 1)[0].start(c)
	web.awaitRebooting(c, "install")
	c.Check(s.exists("finished"), jc.IsTrue)
	c.Check(s.request(c).Unit, gc.Equals, "web/0")

	// An agent that merely restarts waits on.
	web.stop(c)
	web.start(c).awaitRebooting(c)
	web.reboot(c).expect(c, setup[1:]...)
}

func (s *hostSuite) TestRebootNowEndsTheHookAndRunsItAgain(c *gc.C) {
	web := s.deploy(c, s.charm("web"), 1)[0].start(c)
	web.expect(c, setup...)
	s.on(c, "config-changed", `rm "$script"; juju-reboot --now; touch "$dir/finished"`)
	s.configure(c, "web", "changed")
	web.awaitRebooting(c, "config-changed")
	c.Check(s.request(c).Unit, gc.Equals, "web/0")
	web.reboot(c).expect(c, "config-changed", "start")
	c.Check(s.exists("finished"), jc.IsFalse)
}

func (s *hostSuite) TestJujuExecMayReboot(c *gc.C) {
	web := s.deploy(c, s.charm("web"), 1)[0].start(c)
	web.expect(c, setup...)
	for command, output := range map[string]string{"juju-reboot": "finished\n", "juju-reboot --now": ""} {
		request := jujuexec.Request{Commands: command + " && echo finished"}
		result, err := jujuexec.Send(agent.Dir(web.paths.DataDir, names.NewUnitTag(web.name)), request, func(string) {})
		c.Assert(err, jc.ErrorIsNil)
		c.Check(string(result.Output.Stdout), gc.Equals, output)
		web.awaitRebooting(c)
		c.Check(s.request(c).Unit, gc.Equals, "web/0")
		web.reboot(c).expect(c, "start")
	}
}

func (s *hostSuite) TestFailedHookAsksForNoReboot(c *gc.C) {
	s.on(c, "install", `juju-reboot; exit 1`)
	s.deploy(c, s.charm("web"), 1)[0].start(c).awaitFailure(c)
	c.Check(s.request(c), gc.Equals, agentapi.Reboot{})
}

func (s *hostSuite) TestHooksSeeTheProxyVariables(c *gc.C) {
	c.Assert(s.Model.UpdateConfig(ctx, map[string]any{"juju-http-proxy": "http://first.invalid"}, nil), jc.ErrorIsNil)
	s.on(c, "install", `echo "$JUJU_CHARM_HTTP_PROXY ${http_proxy-unset}" >"$dir/first"`)
	web := s.deploy(c, s.charm("web"), 1)[0].start(c)
	web.expect(c, setup...)
	c.Check(s.read("first"), gc.Equals, "http://first.invalid unset\n")

	c.Assert(s.Model.UpdateConfig(ctx, map[string]any{"http-proxy": "http://$second.invalid"}, []string{"juju-http-proxy"}), jc.ErrorIsNil)
	await(c, "the new proxy", func() bool {
		return web.run(c, `echo "$JUJU_CHARM_HTTP_PROXY $http_proxy"`) == " http://$second.invalid\n"
	})
}

func (s *hostSuite) TestAnActionMayNotReboot(c *gc.C) {
	action := hookcontext.New(hookcontext.Config{Boot: "this boot", Action: &hookcontext.Action{}})
	result := hooktool.Run(ctx, action, nil, "juju-reboot", []string{"--now"})
	c.Check(result.Code, gc.Equals, 1)
	c.Check(result.Stderr, gc.Equals, "ERROR juju-reboot is not supported when running an action\n")
	c.Check(action.Changes().RebootFrom, gc.Equals, "")
}
