package uniter_test

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

// deployWithStorage plays the provisioner for a unit's two stores.
func (s *toolsSuite) deployWithStorage(c *gc.C) *unitAgent {
	db := s.deploy(c, s.charm("db", "storage: {archive: {type: filesystem}, data: {type: filesystem}}"), 1)[0]
	for _, task := range statetest.Read(c, s.Model, func(v state.ModelView) []agentapi.StorageTask { return v.MachineStorageTasks("0") }) {
		report := agentapi.StorageReport{Attachment: task.Attachment, Goal: task.Goal, Placed: agentapi.Placed{Path: "/srv/" + task.ID}}
		c.Assert(s.Model.ReportStorage(ctx, "0", report), jc.ErrorIsNil)
	}
	return db
}

func (s *toolsSuite) TestStorageTools(c *gc.C) {
	db := s.deployWithStorage(c)
	s.on(c, "install", `status-get --include-data --format=json >"$dir/status"`)
	s.replay(c, "data-storage-attached", "storage.txt", func() { db.start(c) })
	db.expect(c, append([]string{"archive-storage-attached", "data-storage-attached"}, setup...)...)
	c.Check(s.read("status"), jc.Contains, "installing charm software")
}

func (s *toolsSuite) TestInstallKeepsAStatusThatAStorageHookSet(c *gc.C) {
	s.on(c, "data-storage-attached", `status-set blocked "needs formatting"`)
	db := s.deployWithStorage(c).start(c)
	db.expect(c, append([]string{"archive-storage-attached", "data-storage-attached"}, setup...)...)
	c.Check(db.status(c).Workload.Message, gc.Equals, "needs formatting")
}

func (s *toolsSuite) TestAFailedStorageHookIsNamedWithoutItsStore(c *gc.C) {
	s.on(c, "data-storage-attached", "exit 1")
	failure := s.deployWithStorage(c).start(c).awaitFailure(c)
	c.Check(failure.Message, gc.Equals, `hook failed: "storage-attached"`)
	c.Check(failure.Data["storage-id"], gc.Equals, "data/1")
}
