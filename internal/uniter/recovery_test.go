package uniter_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

type recoverySuite struct {
	rig
	web *unitAgent
}

var _ = gc.Suite(&recoverySuite{})

// count adds one mark to the unit's databag for each run that commits.
const count = `relation-set -r 0 marks="$(relation-get -r 0 marks "$JUJU_UNIT_NAME")x"` + "\n"

func (s *recoverySuite) SetUpTest(c *gc.C) {
	s.rig.SetUpTest(c)
	c.Assert(s.Model.UpdateConfig(ctx, map[string]any{"automatically-retry-hooks": false}, nil), jc.ErrorIsNil)
	s.web = s.deploy(c, s.charm("web", "peers: {ring: ring}", "requires: {in: sql}"), 1)[0].start(c)
	s.web.expect(c, "install", "ring-relation-created", "leader-elected", "config-changed", "start")
}

func (s *recoverySuite) progressPath() string {
	return filepath.Join(s.web.paths.DataDir, "agents", "unit-web-0", "state", "progress.json")
}

func (s *recoverySuite) TestFailureDropsWritesAndWaitsForResolved(c *gc.C) {
	s.on(c, "config-changed", count+`status-set blocked kept; exit 3`)
	s.configure(c, "web", "one")
	failed := s.web.awaitFailure(c)
	c.Check(failed.Message, gc.Equals, `hook failed: "config-changed"`)
	c.Check(failed.Data, jc.DeepEquals, map[string]string{"hook": "config-changed", "error": "exit status 3", "exit-code": "3", "failures": "1"})
	c.Check(s.web.status(c).Workload.Message, gc.Equals, "kept")
	c.Check(s.web.databag(c)["marks"], gc.Equals, "")

	// Neither a restart nor a change is a retry.
	s.web.stop(c)
	s.configure(c, "web", "two")
	s.web.start(c)
	await(c, "the report", func() bool { return s.web.report()["error"] == "exit status 3" })
	c.Check(s.web.news(), jc.DeepEquals, []string{"config-changed"})

	s.on(c, "config-changed", count)
	c.Assert(s.Model.Resolve(ctx, "web/0", true), jc.ErrorIsNil)
	s.web.expect(c, "config-changed")
	c.Check(s.web.databag(c)["marks"], gc.Equals, "x")
}

func (s *recoverySuite) TestAutomaticRetry(c *gc.C) {
	s.on(c, "config-changed", `exit 1`)
	s.configure(c, "web", "one")
	s.web.awaitFailure(c)
	c.Assert(s.Model.UpdateConfig(ctx, map[string]any{"automatically-retry-hooks": true}, nil), jc.ErrorIsNil)
	await(c, "a planned retry", func() bool { return s.web.status(c).Agent.Data["next-retry"] != "" })
	s.on(c, "config-changed", count)
	s.clock.Advance(7 * time.Second)
	await(c, "the retry", func() bool { return s.web.databag(c)["marks"] == "x" && s.web.idle(c) })
}

func (s *recoverySuite) TestSkippedBrokenHookStillLeavesTheRelation(c *gc.C) {
	s.deploy(c, s.charm("db", "provides: {out: sql}"), 1)
	relation, err := s.Model.AddRelation(ctx, "web", "db")
	c.Assert(err, jc.ErrorIsNil)
	s.web.expect(c, "in-relation-created")
	s.on(c, "in-relation-broken", `exit 1`)
	c.Assert(s.Model.DestroyRelation(ctx, relation.ID, state.Removal{}), jc.ErrorIsNil)
	c.Check(s.web.awaitFailure(c).Message, gc.Equals, `hook failed: "in-relation-broken"`)
	c.Assert(s.Model.Resolve(ctx, "web/0", false), jc.ErrorIsNil)
	s.web.expect(c, "in-relation-broken")
	c.Check(statetest.Read(c, s.Model, state.ModelView.Relations), gc.HasLen, 1)
}

func (s *recoverySuite) TestRefusedCommitIsAFailure(c *gc.C) {
	release := s.hold(c, "config-changed", count+`relation-set -r 0 --app stale=yes`)
	s.configure(c, "web", "one")
	s.web.awaitBlocked(c)
	c.Assert(s.Model.Leadership("web/0").Release(ctx), jc.ErrorIsNil)
	release()
	c.Check(s.web.awaitFailure(c).Data["error"], gc.Matches, "cannot commit .*not the leader")
	c.Check(s.web.databag(c)["marks"], gc.Equals, "")
}

// The hook's copy of the progress file is what a crash just after the commit would leave.
func (s *recoverySuite) TestCommittedHookNeverRunsAgain(c *gc.C) {
	for i, script := range []string{count, ""} {
		s.on(c, "config-changed", script+`cp ../state/progress.json "$dir/in-doubt"`)
		s.configure(c, "web", strconv.Itoa(i))
		s.web.expect(c, "config-changed")
		s.web.stop(c)
		c.Assert(os.Rename(filepath.Join(s.dir, "in-doubt"), s.progressPath()), jc.ErrorIsNil)
		s.web.start(c).expect(c)
		c.Check(s.web.databag(c)["marks"], gc.Equals, "x")
	}
}

func (s *recoverySuite) TestInterruptedHookIsEndedAndRunsAgain(c *gc.C) {
	s.hold(c, "config-changed", count+`trap 'exit 0' TERM`)
	s.configure(c, "web", "one")
	child := s.web.awaitBlocked(c)
	s.web.stop(c)
	c.Check(running(child), jc.IsFalse)

	s.on(c, "config-changed", count)
	s.web.start(c).expect(c, "config-changed", "config-changed")
	c.Check(s.web.databag(c)["marks"], gc.Equals, "x")
	// The interrupted run's number can no longer commit.
	c.Check(s.Model.CommitHook(ctx, "web/0", agentapi.Commit{Sequence: 6}), gc.ErrorMatches, ".*the unit has moved on.*")
}

func (s *recoverySuite) TestLostControllerIsNotAFailure(c *gc.C) {
	s.on(c, "config-changed", count+`: >"$dir/polling"; while status-get; do :; done; : >"$dir/saw-an-error"`)
	s.configure(c, "web", "one")
	await(c, "the hook", func() bool { return s.exists("polling") })
	s.on(c, "config-changed", count)
	s.Restart(c)
	s.web.expect(c, "config-changed", "config-changed")
	c.Check(s.web.databag(c)["marks"], gc.Equals, "x")
	c.Check(s.exists("saw-an-error"), jc.IsFalse)
}

func (s *recoverySuite) TestKilledHookRunsAgainButNotForEver(c *gc.C) {
	s.on(c, "config-changed", `kill -9 $$`)
	s.configure(c, "web", "one")
	c.Check(s.web.awaitFailure(c).Data["error"], gc.Equals, "signal: killed")
	c.Check(s.web.news(), gc.HasLen, 3)
}

func (s *recoverySuite) TestDaemonOutlivesItsHookAndItsAgent(c *gc.C) {
	// It holds the hook's own output open, too.
	s.on(c, "config-changed", `sleep 600 & echo $! >"$dir/daemon"`)
	s.configure(c, "web", "one")
	s.web.expect(c, "config-changed")
	daemon, err := strconv.Atoi(strings.TrimSpace(s.read("daemon")))
	c.Assert(err, jc.ErrorIsNil)
	defer func() { _ = syscall.Kill(daemon, syscall.SIGKILL) }()

	s.web.stop(c)
	c.Assert(os.WriteFile(filepath.Join(s.web.paths.DataDir, "boot-id"), []byte("new\n"), 0o644), jc.ErrorIsNil)
	s.web.start(c).expect(c, "start")
	c.Check(running(daemon), jc.IsTrue)

	// Only a reboot repeats start.
	s.web.stop(c)
	s.web.start(c).expect(c)
}

func (s *recoverySuite) TestDamagedProgressIsReportedAndRunsNothing(c *gc.C) {
	for content, problem := range map[string]string{`{"format":1,"inst`: "is damaged", `{"format":2}`: "has format 2"} {
		s.web.stop(c)
		c.Assert(os.WriteFile(s.progressPath(), []byte(content), 0o600), jc.ErrorIsNil)
		s.web.start(c)
		await(c, problem, func() bool {
			agent := s.web.status(c).Agent
			return agent.Status == status.Failed && strings.Contains(agent.Message, problem)
		})
	}
	c.Check(s.web.unread(), gc.HasLen, 0)
}

func (s *recoverySuite) TestEntryPointThatCannotRun(c *gc.C) {
	broken := s.deploy(c, charmtest.New("broken").With("dispatch", "#!/no/such/python\n"), 1)[0].start(c)
	c.Check(broken.awaitFailure(c).Data["error"], gc.Equals, "cannot run dispatch: the interpreter on its first line does not exist")
}

func (s *recoverySuite) TestCorruptDownloadIsNotUnpacked(c *gc.C) {
	files := s.charm("db")
	db := s.deploy(c, files, 1)[0]
	archive := files.Bytes(c)
	blob, err := s.Blobs.Put(bytes.NewReader(archive), int64(len(archive)))
	c.Assert(err, jc.ErrorIsNil)
	stored, err := s.Blobs.Open(blob.SHA256)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(stored.Close(), jc.ErrorIsNil)
	c.Assert(os.Remove(stored.Name()), jc.ErrorIsNil)
	c.Assert(os.WriteFile(stored.Name(), bytes.ToUpper(archive), 0o600), jc.ErrorIsNil)

	db.start(c)
	await(c, "the mismatch", func() bool { return strings.Contains(db.log(), "its SHA-256 is") })
	c.Check(db.unread(), gc.HasLen, 0)
	c.Assert(os.WriteFile(stored.Name(), archive, 0o600), jc.ErrorIsNil)
	db.expect(c, setup...)
}
