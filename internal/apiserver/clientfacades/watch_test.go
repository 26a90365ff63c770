package clientfacades_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

type watchSuite struct{ facadeSuite }

var _ = gc.Suite(&watchSuite{})

func (s *watchSuite) SetUpTest(c *gc.C) { s.start(c, statetest.ModelUUID) }

func (s *watchSuite) watch(c *gc.C) *api.AllWatcher {
	w, err := s.conn.WatchAll(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	return w
}

func (s *watchSuite) next(c *gc.C, w *api.AllWatcher) []params.Delta {
	deltas, err := w.Next(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	return deltas
}

// summary has "KIND ID" for a change and "-KIND ID" for a removal.
func summary(deltas []params.Delta) (lines []string) {
	for _, delta := range deltas {
		id := delta.Entity.EntityID()
		line := fmt.Sprint(id.Kind, " ", id.ID)
		if delta.Removed {
			line = "-" + line
		}
		lines = append(lines, line)
	}
	return lines
}

func entityOf[T params.EntityInfo](c *gc.C, deltas []params.Delta) T {
	for _, delta := range deltas {
		if entity, ok := delta.Entity.(T); ok {
			return entity
		}
	}
	c.Fatalf("no %T among %v", *new(T), summary(deltas))
	panic("unreachable")
}

func (s *watchSuite) TestFirstNextHasEveryKindInJujusShape(c *gc.C) {
	s.Deploy(c, webCharm().With("manifest.yaml", "bases: [{name: ubuntu, channel: '24.04', architectures: [amd64]}]"), 1)
	s.expect(c, "Annotations.Set", `{"annotations":[{"entity":"application-web","annotations":{"x":"1"}}]}`, done)
	_, err := s.call("Action.Run", `{"commands":"true","units":["web/0"]}`)
	c.Assert(err, jc.ErrorIsNil)
	deltas := s.next(c, s.watch(c))
	url := entityOf[*params.CharmDelta](c, deltas).CharmURL

	const uuid = `"model-uuid":"` + statetest.ModelUUID + `",`
	shown := func(current, message string) string {
		return fmt.Sprintf(`{"current":%q,"message":%q,"since":%s,"version":""}`, current, message, now)
	}
	model := entityOf[*params.ModelDelta](c, deltas)
	c.Check(model.Config["name"], gc.Equals, "default")
	c.Check(model.Config["update-status-hook-interval"], gc.NotNil)
	model.Config = nil
	entityOf[*params.MachineDelta](c, deltas).InstanceStatus = params.DeltaStatus{}
	got, err := json.Marshal(deltas)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(string(got), jc.JSONEquals, json.RawMessage(`[
		["model", "change", {`+uuid+`"name":"default", "life":"alive", "owner":"admin", "is-controller":false,
			"controller-uuid":"`+statetest.ControllerUUID+`", "config":null, "status":`+shown("available", "")+`, "constraints":{},
			"sla":{"level":"unsupported","owner":""}, "type":"iaas", "cloud":"local", "cloud-region":"", "version":"`+version.Current().String()+`"}],
		["charm", "change", {`+uuid+`"charm-url":"`+url+`", "charm-version":"", "life":"alive", "profile":null, "config":{"port":80,"debug":false}}],
		["machine", "change", {`+uuid+`"id":"0", "instance-id":"instance-0", "agent-status":`+shown("pending", "")+`,
			"instance-status":{"current":"","message":"","version":""}, "life":"alive", "base":"ubuntu@24.04", "container-type":"",
			"supported-containers":[], "supported-containers-known":false, "hardware-characteristics":{"arch":"amd64"}, "jobs":["JobHostUnits"],
			"addresses":[{"value":"127.0.0.1","type":"ipv4","scope":"local-cloud"}], "has-vote":false, "wants-vote":false}],
		["application", "change", {`+uuid+`"name":"web", "exposed":false, "charm-url":"`+url+`", "owner-tag":"", "life":"alive", "min-units":0,
			"constraints":{}, "subordinate":false, "status":`+shown("unset", "")+`, "workload-version":""}],
		["unit", "change", {`+uuid+`"name":"web/0", "application":"web", "base":"ubuntu@24.04", "charm-url":"", "life":"alive",
			"public-address":"127.0.0.1", "private-address":"127.0.0.1", "machine-id":"0", "ports":[], "port-ranges":[], "principal":"",
			"subordinate":false, "workload-status":`+shown("waiting", "agent initialising")+`, "agent-status":`+shown("allocating", "")+`}],
		["relation", "change", {`+uuid+`"id":0, "key":"web:ring", "endpoints":[{"application-name":"web",
			"relation":{"name":"ring","role":"peer","interface":"web","optional":false,"limit":0,"scope":"global"}}]}],
		["action", "change", {`+uuid+`"id":"2", "receiver":"web/0", "name":"juju-exec", "status":"pending", "message":"",
			"enqueued":`+now+`, "started":"0001-01-01T00:00:00Z", "completed":"0001-01-01T00:00:00Z"}],
		["annotation", "change", {`+uuid+`"tag":"application-web", "annotations":{"x":"1"}}]
	]`))
}

func (s *watchSuite) TestLaterCallsHaveOnlyWhatChanged(c *gc.C) {
	s.Deploy(c, webCharm(), 2)
	w := s.watch(c)
	s.next(c, w)

	s.expect(c, "Application.SetConfigs", `{"Args":[{"application":"web","config":{"port":"81"}}]}`, done)
	s.expect(c, "Annotations.Set", `{"annotations":[{"entity":"machine-1","annotations":{"x":"1"}}]}`, done)
	deltas := s.next(c, w)
	c.Check(summary(deltas), jc.DeepEquals, []string{"application web", "annotation machine-1"})
	c.Check(string(entityOf[*params.ApplicationDelta](c, deltas).Config["port"]), gc.Equals, "81")

	s.Agent(c, names.NewUnitTag("web/1"))
	s.expect(c, "Annotations.Set", `{"annotations":[{"entity":"machine-1","annotations":{"x":""}}]}`, done)
	failed := status.Info{Status: status.Error, Message: `hook failed: "install"`}
	c.Assert(s.Model.UpdateUnit(s.ctx, "web/1", agentapi.UnitUpdate{Agent: &failed}), jc.ErrorIsNil)
	deltas = s.next(c, w)
	c.Check(summary(deltas), jc.DeepEquals, []string{"unit web/1", "-annotation machine-1"})
	unit := entityOf[*params.UnitDelta](c, deltas)
	c.Check([]string{unit.WorkloadStatus.Current, unit.AgentStatus.Current}, jc.DeepEquals, []string{"error", "idle"})
}

func (s *watchSuite) TestAgentsThatGoAreLostOrDown(c *gc.C) {
	s.Deploy(c, webCharm(), 1)
	c.Assert(s.Model.UpdateUnit(s.ctx, "web/0", agentapi.UnitUpdate{Agent: &status.Info{Status: status.Idle}}), jc.ErrorIsNil)
	c.Assert(s.Model.SetMachineStatus(s.ctx, "0", status.Info{Status: status.Started}), jc.ErrorIsNil)
	w := s.watch(c)
	s.next(c, w)

	unit := s.Agent(c, names.NewUnitTag("web/0"))
	c.Check(entityOf[*params.UnitDelta](c, s.next(c, w)).AgentStatus.Current, gc.Equals, "idle")
	unit.Close()
	c.Check(entityOf[*params.UnitDelta](c, s.next(c, w)).AgentStatus.Current, gc.Equals, "lost")

	machine := s.Agent(c, names.NewMachineTag("0"))
	c.Check(entityOf[*params.MachineDelta](c, s.next(c, w)).AgentStatus.Current, gc.Equals, "started")
	machine.Close()
	c.Check(entityOf[*params.MachineDelta](c, s.next(c, w)).AgentStatus.Current, gc.Equals, "down")
}

func (s *watchSuite) TestATaskThatEndsUnseenIsStillReported(c *gc.C) {
	s.Deploy(c, webCharm(), 1)
	run := func(id int) {
		_, err := s.call("Action.Run", `{"commands":"true","units":["web/0"]}`)
		c.Assert(err, jc.ErrorIsNil)
		_, err = s.Model.CancelTask(s.ctx, id)
		c.Assert(err, jc.ErrorIsNil)
	}
	run(2)
	w := s.watch(c)
	c.Check(entityOf[*params.ActionDelta](c, s.next(c, w)).ID, gc.Equals, "2")
	run(4)
	deltas := s.next(c, w)
	c.Check(summary(deltas), jc.DeepEquals, []string{"action 4"})
	c.Check(entityOf[*params.ActionDelta](c, deltas).Status, gc.Equals, "cancelled")
}

func (s *watchSuite) TestANextThatGivesUpLosesNothing(c *gc.C) {
	w := s.watch(c)
	s.next(c, w)
	ended, cancel := context.WithCancel(s.ctx)
	cancel()
	_, err := w.Next(ended)
	c.Check(err, gc.Equals, context.Canceled)
	s.expect(c, "ModelConfig.ModelSet", `{"config":{"colour":"red"}}`, `{}`)
	c.Check(entityOf[*params.ModelDelta](c, s.next(c, w)).Config["colour"], gc.Equals, "red")
}

func (s *watchSuite) TestStopEndsAWaitingNextInTheWordsThatClientsCompare(c *gc.C) {
	w := s.watch(c)
	s.next(c, w)
	ended := make(chan error)
	go func() {
		_, err := w.Next(s.ctx)
		ended <- err
	}()
	c.Check(w.Stop(s.ctx), jc.ErrorIsNil)
	err := <-ended
	c.Check(err, gc.ErrorMatches, "watcher was stopped")
	c.Check(params.ErrCode(err), gc.Equals, params.CodeStopped)
	c.Check(w.Stop(s.ctx), jc.ErrorIsNil)
	s.refused(c, "AllWatcher.Next", `{}`, "not found: unknown watcher id")
}

func (s *watchSuite) TestAConnectionHasFewWatchers(c *gc.C) {
	first := s.watch(c)
	for range 15 {
		s.watch(c)
	}
	s.refused(c, "Client.WatchAll", `{}`, "quota limit exceeded: .*a connection may have 16.*")
	c.Assert(first.Stop(s.ctx), jc.ErrorIsNil)
	s.watch(c)
	_, err := first.Next(s.ctx)
	c.Check(params.ErrCode(err), gc.Equals, params.CodeStopped)
}

func (s *watchSuite) TestAUserFollowsOnlyTheModelsThatTheyMayRead(c *gc.C) {
	s.Deploy(c, dbCharm(), 0)
	user := s.Open(c, s.Info("", s.AddUser(c, "ann", statetest.ModelUUID, state.ReadAccess)))
	hers, err := user.WatchAllModels(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	all, err := s.Admin(c, "").WatchAllModels(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	models := func(w *api.AllWatcher) (uuids []string) {
		for _, delta := range s.next(c, w) {
			uuids = append(uuids, delta.Entity.EntityID().ModelUUID)
		}
		slices.Sort(uuids)
		return slices.Compact(uuids)
	}
	c.Check(models(hers), jc.DeepEquals, []string{statetest.ModelUUID})
	c.Check(models(all), jc.DeepEquals, []string{statetest.ControllerModelUUID, statetest.ModelUUID})

	secret, err := s.State.AddModel(s.ctx, state.ModelArgs{Name: "secret", Owner: "admin"})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(models(all), jc.DeepEquals, []string{secret.UUID})
	owned, err := s.State.AddModel(s.ctx, state.ModelArgs{Name: "owned", Owner: "ann"})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(models(hers), jc.DeepEquals, []string{owned.UUID})
}

func (s *watchSuite) TestOnlyShortPortRangesAreSpeltOut(c *gc.C) {
	s.Deploy(c, dbCharm(), 1)
	w := s.watch(c)
	s.next(c, w)
	c.Assert(s.Model.CommitHook(s.ctx, "db/0", agentapi.Commit{Sequence: 1, Ports: []network.PortChange{
		{Range: network.PortRange{Protocol: "tcp", From: 80, To: 81}},
		{Range: network.PortRange{Protocol: "udp", From: 1, To: 65535}},
	}}), jc.ErrorIsNil)
	unit := entityOf[*params.UnitDelta](c, s.next(c, w))
	c.Check(unit.Ports, jc.DeepEquals, []params.DeltaPort{{Protocol: "tcp", Number: 80}, {Protocol: "tcp", Number: 81}})
	c.Check(unit.PortRanges, jc.SameContents, []params.DeltaPortRange{
		{Protocol: "tcp", FromPort: 80, ToPort: 81}, {Protocol: "udp", FromPort: 1, ToPort: 65535},
	})
}
