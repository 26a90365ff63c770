package vitals_test

import (
	"path/filepath"
	"testing"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/vitals"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

func (suite) TestTallyGivesEachCountOnce(c *gc.C) {
	tally := new(vitals.Tally)
	first, second := tally.Engine(), tally.Engine()
	first.RecordStart("uniter")
	second.RecordStart("uniter")
	first.RecordFailure("uniter")
	first.RecordStart("uniter")
	tally.HookRan("install", time.Second, true)
	tally.HookRan("install", time.Second, false)
	c.Check(tally.Take(), jc.DeepEquals, vitals.Counts{
		Hooks:   map[string]vitals.HookCount{"install": {Succeeded: 1, Failed: 1, Time: 2 * time.Second}},
		Workers: map[string]vitals.WorkerCount{"uniter": {Restarts: 1, Failures: 1}},
	})
	c.Check(tally.Take().Hooks, gc.HasLen, 0)
}

func (suite) TestDisksAreMeasuredOnce(c *gc.C) {
	dir := c.MkDir()
	disks := vitals.Disks(filepath.Join(dir, "absent"), dir, c.MkDir())
	c.Assert(disks, gc.HasLen, 1)
	c.Check(disks[0].Path, gc.Equals, dir)
	c.Check(disks[0].Size > disks[0].Free, jc.IsTrue)
}

func (suite) TestShortage(c *gc.C) {
	for disk, want := range map[vitals.Disk]string{
		{}:                              "",
		{Size: 1 << 40, Free: 2 << 30}:  "",
		{Size: 1 << 30, Free: 1 << 28}:  "",
		{Size: 20 << 30, Free: 1 << 29}: "512 MiB free of 20 GiB",
		{Inodes: 1000, FreeInodes: 7}:   "7 inodes free of 1000",
	} {
		c.Check(disk.Shortage(), gc.Equals, want)
	}
}

func (suite) TestASlowAnswerIsNoSkew(c *gc.C) {
	before := time.Now()
	after := before.Add(time.Hour)
	c.Check(vitals.Skew(before, before.Add(time.Minute), after), gc.Equals, time.Duration(0))
	c.Check(vitals.Offset(vitals.Skew(before, after.Add(90*time.Minute), after)), gc.Equals, "1h30m ahead of")
	c.Check(vitals.Offset(vitals.Skew(before, before.Add(-72*time.Hour), after)), gc.Equals, "3 days behind")
}

func (suite) TestBoardForgetsAMachineWithItsLastConnection(c *gc.C) {
	var board vitals.Board
	now := time.Now()
	old, current := board.Arrive("model", "0"), board.Arrive("model", "0")
	board.Note("model", "0", vitals.Report{Time: now.Add(time.Hour)}, now)
	board.Note("model", "1", vitals.Report{Time: now}, now)
	old()
	c.Check(board.Machines("model"), jc.DeepEquals, []vitals.Machine{{ModelUUID: "model", ID: "0", Skew: time.Hour}})
	c.Check(board.Machines("other"), gc.HasLen, 0)
	current()
	c.Check(board.Machines(""), gc.HasLen, 0)
}
