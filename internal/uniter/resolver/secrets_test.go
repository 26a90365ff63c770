package resolver_test

import (
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

type secretsSuite struct{}

var _ = gc.Suite(secretsSuite{})

func (secretsSuite) TestOrderRemindersAndLostCauses(c *gc.C) {
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	local := resolver.Local{CharmURL: "local:web-0", Installed: true, Started: true, LeaderSettingsSeen: true}
	remote := resolver.Remote{Secrets: resolver.Secrets{Now: now, Events: []agentapi.SecretEvent{
		{Kind: agentapi.SecretRemove, URI: "a", Revision: 1},
		{Kind: agentapi.SecretChanged, URI: "a", Serial: 2},
		{Kind: agentapi.SecretRotate, URI: "a", Due: now},
		{Kind: agentapi.SecretRotate, URI: "leader's", Due: now, AsLeader: true},
		{Kind: agentapi.SecretExpired, URI: "a", Revision: 1, Due: now},
		{Kind: agentapi.SecretExpired, URI: "a", Revision: 2, Due: now.Add(time.Hour)},
	}}}
	drain := func() (hooks []string) {
		for op := resolver.Next(local, remote); op.Hook.IsSecret(); op = resolver.Next(local, remote) {
			hooks = append(hooks, op.Hook.Name())
			local.Begin(op.Hook)
			local.Done()
		}
		return hooks
	}
	c.Check(drain(), jc.DeepEquals, []string{"secret-expired", "secret-rotate", "secret-changed", "secret-remove"})
	remote.Secrets.Now = resolver.SecretAlarm(local, remote)
	c.Check(remote.Secrets.Now.Sub(now), gc.Equals, 5*time.Minute)
	c.Check(drain(), jc.DeepEquals, []string{"secret-expired", "secret-rotate"})

	remote.Secrets.Events[1].Serial++
	local.Begin(resolver.Next(local, remote).Hook)
	c.Check(resolver.Next(local, remote).Hook.Name(), gc.Equals, "secret-changed")
	remote.Secrets.Events = nil
	c.Check(resolver.Next(local, remote).Action, gc.Equals, resolver.DropHook)
	local.ForgetSecrets(nil)
	c.Check(local.SecretsTold, gc.HasLen, 0)
}
