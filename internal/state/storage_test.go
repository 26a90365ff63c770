package state_test

import (
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type storageSuite struct{ fixture }

var _ = gc.Suite(&storageSuite{})

// start runs db/0 on machine 0, with data/0 in rootfs and logs/1 in a volume.
func (s *storageSuite) start(c *gc.C) {
	s.reopen(c, func(args *state.InitializeArgs) { args.Controller.Cloud.Type = "lxd" })
	statetest.Deploy(c, s.Model, charmtest.New("db", "storage: {data: {type: filesystem}, logs: {type: filesystem, multiple: {range: 0+}}}"), 1)
	must(s.Model.AddStorage(s.ctx, "db/0", "logs", state.StorageDirective{Pool: "lxd"}))(c)
	s.provision(c)
	c.Assert(s.statuses(c), jc.DeepEquals, []string{"data/0 attached", "logs/1 attached"})
}

// provision does what the provisioners of the model and of machine 0 would.
func (s *storageSuite) provision(c *gc.C) {
	for range 2 {
		for machine, tasks := range statetest.Read(c, s.Model, func(v state.ModelView) map[string][]agentapi.StorageTask {
			return map[string][]agentapi.StorageTask{"": v.VolumeTasks(), "0": v.MachineStorageTasks("0")}
		}) {
			for _, task := range tasks {
				ok(c, s.Model.ReportStorage(s.ctx, machine, agentapi.StorageReport{Attachment: task.Attachment, Goal: task.Goal, Placed: agentapi.Placed{Path: "/here"}}))
			}
		}
	}
	s.audit(c)
}

func (s *storageSuite) statuses(c *gc.C) (all []string) {
	for _, storage := range s.overview(c).Storage {
		all = append(all, storage.ID+" "+string(storage.Status().Status))
	}
	return all
}

func (s *storageSuite) TestForceKeepsDataAndAVolumeOutlivesItsMachine(c *gc.C) {
	s.start(c)
	s.refused(c, state.ErrStorageAttached, ".*it holds storage data/0\n.*", func() error { return errorOf(s.Model.DestroyMachine(s.ctx, "0", forced)) })
	s.refused(c, state.ErrHasStorage, ".*has storage data/0, logs/1\n.*", func() error { return s.State.DestroyController(s.ctx, true, forced) })
	ok(c, s.Model.DestroyUnit(s.ctx, "db/0", forced))
	s.clean(c)
	s.provision(c)
	c.Check(s.statuses(c), jc.DeepEquals, []string{"data/0 detached", "logs/1 detached"})
	c.Check(s.machineLife(c, "0"), gc.Equals, life.Alive)

	s.refused(c, errors.NotSupported, ".*cannot be released", func() error {
		return s.Model.RemoveStorage(s.ctx, "data/0", false, state.Removal{Storage: state.ReleaseStorage})
	})
	ok(c, s.Model.RemoveStorage(s.ctx, "data/0", false, state.Removal{Storage: state.DestroyStorage}))
	s.provision(c)
	s.finishMachine(c, "0")
	c.Check(s.statuses(c), jc.DeepEquals, []string{"logs/1 detached"})

	// Releasing gives the provisioner nothing to destroy.
	ok(c, s.Model.Destroy(s.ctx, state.Removal{Storage: state.ReleaseStorage}))
	s.clean(c)
	ok(c, s.Model.MarkDead(s.ctx))
}

func (s *storageSuite) TestAModelWaitsForItsVolumesButNotForALostMachine(c *gc.C) {
	s.start(c)
	ok(c, s.Model.Destroy(s.ctx, state.Removal{Force: true, Storage: state.DestroyStorage}))
	s.clean(c)
	s.finishMachine(c, "0")
	failsWith(c, s.Model.MarkDead(s.ctx), state.ErrModelNotEmpty, ".*1 storage instance")
	s.provision(c)
	ok(c, s.Model.MarkDead(s.ctx))
}

func (s *storageSuite) TestOnlyItsProvisionerReportsOnStorage(c *gc.C) {
	s.start(c)
	report := agentapi.StorageReport{Attachment: agentapi.Attachment{ID: "data/0", Serial: 1}, Goal: agentapi.DestroyStorage}
	s.refused(c, errors.Unauthorized, ".*", func() error { return s.Model.ReportStorage(s.ctx, "1", report) })
	s.unchanged(c, func() {
		ok(c, s.Model.ReportStorage(s.ctx, "0", report))
		ok(c, s.Model.ReleaseStorage(s.ctx, "db/0", report.Attachment))
	})
}

func (s *storageSuite) TestForcedRemovalGivesTheProvisionerItsTurn(c *gc.C) {
	s.start(c)
	ok(c, s.Model.RemoveStorage(s.ctx, "logs/1", true, state.Removal{Force: true, Storage: state.DestroyStorage}))
	c.Check(s.clean(c), gc.Equals, state.DefaultMaxWait)
	c.Check(s.snapshot(c, "db/0").Storage, gc.HasLen, 1)
	c.Check(s.statuses(c), jc.DeepEquals, []string{"data/0 attached", "logs/1 detaching"})
	s.clock.Advance(state.DefaultMaxWait)
	s.clean(c)
	c.Check(s.statuses(c), jc.DeepEquals, []string{"data/0 attached"})
}

func (s *storageSuite) TestStorageThatNoCharmHadGoesWithItsUnit(c *gc.C) {
	s.deploy(c, charmtest.New("db", "storage: {data: {type: filesystem}}"), state.DeployArgs{NumUnits: 1})
	c.Check(s.statuses(c), jc.DeepEquals, []string{"data/0 pending"})
	ok(c, s.Model.DestroyUnit(s.ctx, "db/0", gently))
	c.Check(s.statuses(c), gc.HasLen, 0)
}

func (s *storageSuite) TestARefreshCannotStrandStorage(c *gc.C) {
	s.start(c)
	next := statetest.AddCharm(c, s.Model, charmtest.New("db", "storage: {data: {type: filesystem}}"))
	s.refused(c, errors.NotValid, ".*no room for storage logs/1 of db/0\n.*", func() error {
		return s.Model.Refresh(s.ctx, "db", state.RefreshArgs{CharmURL: next.URL})
	})
}
