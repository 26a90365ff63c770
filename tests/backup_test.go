package tests

import (
	"os"
	"path/filepath"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

func (s *haSuite) TestLosingEveryControllerAndTheClientsFiles(c *gc.C) {
	journals := c.MkDir()
	file, cut := filepath.Join(c.MkDir(), "backup.tar.gz"), filepath.Join(c.MkDir(), "cut.tar.gz")
	s.bootstrap(c, "lost")
	s.Run(c, "model-config", "provisioner-harvest-mode=all")
	s.Run(c, "deploy", rig.Checkout("tests/testdata/probe"), "--config", "dir="+journals)
	s.AwaitActive(c, "probe/0")
	s.round(c, 1)
	c.Assert(s.Try("create-backup", "--filename", file).Stderr, jc.Contains, "It holds no workload data.")
	info, err := os.Stat(file)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(info.Mode(), gc.Equals, os.FileMode(0o600))

	// The model moves on, with a unit beside the first and one on a new machine.
	s.Run(c, "add-unit", "probe", "-n", "2", "--to", "0")
	s.AwaitActive(c, "probe/1", "probe/2")
	s.round(c, 2)

	refused := func(path, why string) {
		result := s.Try("restore-backup", path)
		c.Check(result.Code, gc.Equals, 1)
		c.Check(result.Stderr, jc.Contains, why)
	}
	// A controller that is too slow to answer is refused for its machine instead.
	s.Await(c, "the restore to be refused", func() bool { return strings.Contains(s.Try("restore-backup", file).Stderr, "it still answers at") })
	root := s.root(c, "0")
	s.cutPower(c, root)
	refused(file, "the old controller still has machines")
	c.Assert(os.RemoveAll(root), jc.ErrorIsNil)
	whole, err := os.ReadFile(file)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(os.WriteFile(cut, whole[:len(whole)-1], 0o600), jc.ErrorIsNil)
	refused(cut, "the archive is truncated")
	s.Run(c, "restore-backup", file, "--dry-run")
	c.Check(root, jc.DoesNotExist)

	entries, err := os.ReadDir(s.Data)
	c.Assert(err, jc.ErrorIsNil)
	for _, entry := range entries {
		if entry.Name() != "local" {
			c.Assert(os.RemoveAll(filepath.Join(s.Data, entry.Name())), jc.ErrorIsNil)
		}
	}
	s.Run(c, "restore-backup", file)
	c.Check(s.Run(c, "config", "probe", "round"), gc.Equals, "1")
	s.round(c, 3)

	// The charm comes from the backup, and no name is given out twice.
	s.Run(c, "add-unit", "probe")
	c.Check(s.AwaitActive(c, "probe/1001").Unit("probe/1001").Machine, gc.Equals, "1001")
	s.Await(c, "both strays to be reported", func() bool {
		why := s.Try("why").Stdout
		return strings.Contains(why, "machine 1 was made after the backup") && strings.Contains(why, "probe/1 was made after the backup")
	})
	c.Check(s.Run(c, "status"), jc.Contains, "not in the restored backup: machine 1 and 1 more")
	s.Run(c, "dismiss-strays")
	c.Check(s.Run(c, "status"), gc.Not(jc.Contains), "restored backup")

	model := filepath.Join(filepath.Dir(filepath.Dir(root)), s.modelUUID(c, "default"))
	for unit, machine := range map[string]string{"probe-0": "machine-0", "probe-1": "machine-0", "probe-2": "machine-1"} {
		c.Check(filepath.Join(model, machine, "var/lib/juju/agents/unit-"+unit, "charm"), jc.IsDirectory)
		journal, err := os.ReadFile(filepath.Join(journals, unit))
		c.Assert(err, jc.ErrorIsNil)
		c.Check(strings.Count(string(journal), "install\n"), gc.Equals, 1)
	}

	// The client has its way to the cloud again, and the strays go with the rest.
	c.Check(s.Try("redirect-agents").Stderr, gc.Matches, `(?s).*Machines told that the controller is at \S+: 3\n`)
	s.Run(c, "kill-controller", "lost", "--no-prompt", "--timeout", "0")
	c.Check(s.Processes(), gc.HasLen, 0)
}
