package uniter_test

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/worker"
)

type lifecycleSuite struct{ rig }

var _ = gc.Suite(&lifecycleSuite{})

func (s *lifecycleSuite) TestFromInstallToDead(c *gc.C) {
	for _, hook := range []string{"install", "stop", "remove"} {
		s.on(c, hook, `status-get --include-data --format=json >>"$dir/statuses"`)
	}
	web := s.deploy(c, s.charm("web"), 1)[0].start(c)
	web.expect(c, "install", "leader-elected", "config-changed", "start")
	c.Check(web.status(c).Workload.Status, gc.Equals, status.Unknown)
	c.Check(web.status(c).CharmURL, gc.Matches, "local:.*web-0")

	s.configure(c, "web", "one")
	web.expect(c, "config-changed")

	c.Assert(s.Model.DestroyUnit(ctx, web.name, state.Removal{}), jc.ErrorIsNil)
	c.Check(web.wait(c), gc.Equals, worker.ErrTerminateAgent)
	c.Check(web.news(), jc.DeepEquals, []string{"stop", "remove"})
	c.Check(web.status(c).Workload.Status, gc.Equals, status.Terminated)
	c.Check(s.read("statuses"), gc.Equals, `
{"message":"installing charm software","status":"maintenance","status-data":{}}
{"message":"stopping charm software","status":"maintenance","status-data":{}}
{"message":"cleaning up prior to charm deletion","status":"maintenance","status-data":{}}
`[1:])
}

func (s *lifecycleSuite) TestHooksDirectoryAndOutput(c *gc.C) {
	files := charmtest.New("old").
		With("hooks/any", "#!/bin/sh\necho \"out ${0##*/}\"; printf 'err %s' \"${0##*/}\" >&2; juju-log -l ERROR 100%s sure; status-set active\n").
		With("hooks/start", "-> any")
	c.Assert(s.Model.UpdateConfig(ctx, map[string]any{"logging-config": "<root>=INFO;unit=DEBUG"}, nil), jc.ErrorIsNil)
	old := s.deploy(c, files, 1)[0].start(c)
	await(c, "start", func() bool { return old.status(c).Workload.Status == status.Active })
	old.expect(c)
	c.Check(old.status(c).Workload.Status, gc.Equals, status.Active)
	for _, line := range []string{"DEBUG unit.old/0.start .* out start", "WARNING unit.old/0.start .* err start", "ERROR unit.old/0.juju-log .* 100%s sure"} {
		c.Check(old.log(), gc.Matches, "(?s).*"+line+"\n.*")
	}
}

func (s *lifecycleSuite) TestEnvironment(c *gc.C) {
	c.Assert(os.Setenv("OPERATOR_DISPATCH", "1"), jc.ErrorIsNil)
	defer os.Unsetenv("OPERATOR_DISPATCH")
	c.Assert(s.Model.UpdateConfig(ctx, map[string]any{"juju-http-proxy": "http://127.0.0.1:3128"}, nil), jc.ErrorIsNil)
	s.on(c, "ring-relation-created", `env >"$dir/env"; readlink /proc/$$/fd/0 >"$dir/stdin"`)
	web := s.deploy(c, s.charm("web", "peers: {ring: ring}"), 1)[0].start(c)
	web.expect(c, "install", "ring-relation-created", "leader-elected", "config-changed", "start")

	env := map[string]string{}
	for line := range strings.Lines(s.read("env")) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		env[name] = value
	}
	charmDir := filepath.Join(web.paths.DataDir, "agents", "unit-web-0", "charm")
	for name, want := range map[string]string{
		"PWD": charmDir, "CHARM_DIR": charmDir, "JUJU_CHARM_DIR": charmDir,
		"PATH":           filepath.Join(web.paths.DataDir, "tools", "unit-web-0") + ":" + os.Getenv("PATH"),
		"JUJU_UNIT_NAME": "web/0", "JUJU_MACHINE_ID": "0", "JUJU_VERSION": version.Current().String(),
		"JUJU_MODEL_NAME": "default", "JUJU_MODEL_UUID": statetest.ModelUUID,
		"JUJU_HOOK_NAME": "ring-relation-created", "JUJU_DISPATCH_PATH": "hooks/ring-relation-created",
		"JUJU_RELATION": "ring", "JUJU_RELATION_ID": "ring:0", "JUJU_REMOTE_APP": "web", "JUJU_REMOTE_UNIT": "",
		"JUJU_PRINCIPAL_UNIT": "", "JUJU_CHARM_HTTP_PROXY": "http://127.0.0.1:3128",
	} {
		got, set := env[name]
		c.Check(set && got == want, jc.IsTrue, gc.Commentf("%s=%q, want %q", name, got, want))
	}
	for _, name := range []string{"HOME", "USER", "OPERATOR_DISPATCH", "JUJU_DEPARTING_UNIT"} {
		_, set := env[name]
		c.Check(set, jc.IsFalse, gc.Commentf("%s", name))
	}
	c.Check(s.read("stdin"), gc.Equals, "/dev/null\n")
}

func (s *lifecycleSuite) TestRelation(c *gc.C) {
	s.on(c, "out-relation-joined", `relation-set colour=blue`)
	// Rewriting a value in every hook must not keep the two ends busy.
	s.on(c, "out-relation-changed", `relation-set colour=blue`)
	for _, kind := range []string{"created", "joined", "changed", "departed", "broken"} {
		s.on(c, "in-relation-"+kind, `echo "`+kind+` ids=$(relation-ids) list=$(relation-list) leaving=$JUJU_DEPARTING_UNIT" >>"$dir/seen"`)
	}
	db := s.deploy(c, s.charm("db", "provides: {out: sql}"), 1)[0].start(c)
	web := s.deploy(c, s.charm("web", "requires: {in: sql}"), 1)[0].start(c)
	db.expect(c, setup...)
	web.expect(c, setup...)

	// Taking turns makes sure that the write by db is news to web.
	web.stop(c)
	relation, err := s.Model.AddRelation(ctx, "web", "db")
	c.Assert(err, jc.ErrorIsNil)
	db.expect(c, "out-relation-created")
	db.stop(c)
	web.start(c).expect(c, "in-relation-created", "in-relation-joined db/0", "in-relation-changed db/0")
	db.start(c).expect(c, "out-relation-joined web/0", "out-relation-changed web/0")
	web.expect(c, "in-relation-changed db/0")

	db.run(c, `relation-set -r 0 --app name=shop`)
	await(c, "the application's change", func() bool { return len(web.unread()) > 0 })
	web.expect(c, "in-relation-changed")
	c.Check(web.run(c, `relation-get -r 0 colour db/0; relation-get -r 0 --app name db/0; relation-get -r 0 private-address db/0`), gc.Equals, "blue\nshop\n127.0.0.1\n")

	c.Assert(s.Model.DestroyRelation(ctx, relation.ID, state.Removal{}), jc.ErrorIsNil)
	web.expect(c, "in-relation-departed db/0", "in-relation-broken")
	db.expect(c, "out-relation-departed web/0", "out-relation-broken")
	c.Check(statetest.Read(c, s.Model, state.ModelView.Relations), gc.HasLen, 0)
	c.Check(s.read("seen"), gc.Equals, `
created ids=in:0 list= leaving=
joined ids=in:0 list=db/0 leaving=
changed ids=in:0 list=db/0 leaving=
changed ids=in:0 list=db/0 leaving=
changed ids=in:0 list=db/0 leaving=
departed ids=in:0 list= leaving=db/0
broken ids= list= leaving=
`[1:])
}

func (s *lifecycleSuite) TestPeersAndLeadership(c *gc.C) {
	units := s.deploy(c, s.charm("web", "peers: {ring: ring}"), 2)
	leader, follower := units[0].start(c), units[1]
	leader.expect(c, "install", "ring-relation-created", "leader-elected", "config-changed", "start")
	follower.start(c).expect(c, "install", "ring-relation-created", "leader-settings-changed", "config-changed", "start",
		"ring-relation-joined web/0", "ring-relation-changed web/0")
	leader.expect(c, "ring-relation-joined web/1", "ring-relation-changed web/1")

	s.on(c, "web-0.config-changed", `leader-set key=value; relation-set -r ring:0 --app shared=yes`)
	follower.stop(c)
	s.configure(c, "web", "one")
	leader.expect(c, "config-changed", "ring-relation-changed")
	follower.start(c).expect(c, "leader-settings-changed", "config-changed", "ring-relation-changed")

	s.on(c, "leader-elected", `echo $(is-leader) $(leader-get key) $(relation-get -r 0 --app shared) >"$dir/inherited"`)
	c.Assert(s.Model.DestroyUnit(ctx, leader.name, state.Removal{}), jc.ErrorIsNil)
	c.Check(leader.wait(c), gc.Equals, worker.ErrTerminateAgent)
	c.Check(leader.news(), jc.DeepEquals, []string{"ring-relation-departed web/1", "stop", "remove"})
	await(c, "a new leader", func() bool { return s.read("inherited") == "True value yes\n" && len(follower.unread()) == 2 })
	c.Check(follower.news(), jc.SameContents, []string{"ring-relation-departed web/0", "leader-elected"})
}

func (s *lifecycleSuite) TestOwnAddressKeysSurviveConfigChanged(c *gc.C) {
	s.on(c, "config-changed", `relation-set -r 0 ingress-address=192.0.2.1`)
	web := s.deploy(c, s.charm("web", "peers: {ring: ring}"), 1)[0].start(c)
	web.expect(c, "install", "ring-relation-created", "leader-elected", "config-changed", "start")
	s.configure(c, "web", "one")
	web.expect(c, "config-changed")
	c.Check(web.databag(c)["ingress-address"], gc.Equals, "192.0.2.1")
}

func (s *lifecycleSuite) TestOnlyHooksThatChangeSomethingCommit(c *gc.C) {
	s.on(c, "update-status", `relation-set -r 0 beat=same; status-set active`)
	web := s.deploy(c, s.charm("web", "peers: {ring: ring}"), 1)[0].start(c)
	web.expect(c, "install", "ring-relation-created", "leader-elected", "config-changed", "start")
	idleSince := web.status(c).Agent.Since
	committed := func() int64 {
		outcome, err := s.Model.Reconcile(ctx, web.name, 0)
		c.Assert(err, jc.ErrorIsNil)
		return outcome.Sequence
	}
	// The fourth hook, config-changed, wrote addresses, and start wrote nothing.
	c.Check(committed(), gc.Equals, int64(4))
	for range 3 {
		s.clock.Advance(7 * time.Minute)
		web.expect(c, "update-status")
	}
	c.Check(committed(), gc.Equals, int64(6))
	c.Check(web.databag(c)["beat"], gc.Equals, "same")
	c.Check(web.status(c).Agent.Since, gc.Equals, idleSince)
}

func (s *lifecycleSuite) TestWaitingForTheLockNamesItsHolder(c *gc.C) {
	db := s.deploy(c, s.charm("db"), 1)[0]
	others := s.deploy(c, s.charm("web"), 2)
	web, doomed := others[0], others[1]
	web.paths, doomed.paths = db.paths, db.paths
	release := s.hold(c, "db-0.install", "")
	db.start(c).awaitBlocked(c)

	const message = "waiting to run install hook: the machine lock is held by db/0 (running install hook)"
	for _, waiter := range others {
		waiter.start(c)
		await(c, "the status to say why", func() bool { return waiter.status(c).Agent.Message == message })
		c.Check(waiter.status(c).Workload.Message, gc.Equals, "agent initialising")
		c.Check(waiter.report()["activity"], gc.Equals, message)
		c.Check(waiter.report()["lock-holder"], gc.Equals, "db/0")
	}

	// A unit that needs no hook in order to go does not wait for the lock.
	c.Assert(s.Model.DestroyUnit(ctx, doomed.name, state.Removal{}), jc.ErrorIsNil)
	c.Check(doomed.wait(c), gc.Equals, worker.ErrTerminateAgent)
	c.Check(web.unread(), gc.HasLen, 0)
	release()
	web.expect(c, setup...)
}

func (s *lifecycleSuite) TestForcedRemovalEndsTheHookAndTheAgent(c *gc.C) {
	s.hold(c, "install", "")
	web := s.deploy(c, s.charm("web"), 1)[0].start(c)
	child := web.awaitBlocked(c)
	c.Assert(s.Model.DestroyUnit(ctx, web.name, state.Removal{Force: true}), jc.ErrorIsNil)
	_, err := s.Model.RunCleanups(ctx)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(web.wait(c), gc.Equals, worker.ErrTerminateAgent)
	c.Check(running(child), jc.IsFalse)
}
