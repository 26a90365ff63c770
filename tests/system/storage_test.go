//go:build system

package system

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/hoststorage"
)

type storageSuite struct{ modelSuite }

var _ = gc.Suite(&storageSuite{})

func (s *storageSuite) TestMountsAndVolumes(c *gc.C) {
	charm := c.MkDir()
	for name, content := range map[string]string{
		"metadata.yaml": "name: db\nstorage:\n  data: {type: filesystem, location: /srv/data}\n" +
			"  cache: {type: filesystem, location: /srv/cache}\n  logs: {type: filesystem, location: /srv/logs}\n",
		"dispatch": "#!/bin/sh -e\n[ $JUJU_HOOK_NAME = start ] || exit 0\n" +
			"for dir in data cache logs; do mountpoint -q /srv/$dir; echo $JUJU_UNIT_NAME >>/srv/$dir/starts; done\nstatus-set active\n",
	} {
		c.Assert(os.WriteFile(filepath.Join(charm, name), []byte(content), 0o755), jc.ErrorIsNil)
	}
	volumes := func() string { return lxc(c, "query", "/1.0/storage-pools/default/volumes/custom") }
	before := volumes()
	s.Run(c, "deploy", charm, "--storage", "data=lxd", "--storage", "cache=tmpfs,16M")
	container := s.AwaitActive(c, "db/0").Machines["0"].InstanceID
	c.Check(inside(c, container, "df --output=fstype,size -h /srv/cache | tail -1 | xargs"), gc.Equals, "tmpfs 16M")

	c.Log("After a reboot, the mounts are back before any hook runs.")
	lxc(c, "restart", container)
	awaitInside(c, container, "test $(wc -l </srv/logs/starts) = 2")

	c.Log("The volume moves to another machine with its data.")
	s.Run(c, "remove-unit", "db/0", "--no-prompt")
	s.Await(c, "the storage to detach", func() bool { return strings.Count(s.Run(c, "storage"), " detached") == 3 })
	c.Check(inside(c, container, "grep ' /srv/' /proc/self/mounts || true"), gc.Equals, "")
	s.Run(c, "add-unit", "db", "--attach-storage", "data/1")
	container = s.AwaitActive(c, "db/1").Machines["1"].InstanceID
	c.Check(inside(c, container, "xargs </srv/data/starts"), gc.Equals, "db/0 db/0 db/1")

	s.Run(c, "destroy-model", s.model, "--no-prompt", "--destroy-storage")
	c.Check(volumes(), gc.Equals, before)
}

// loopSuite needs no container. Its mounts are in the testbed's namespace, on files of its own.
type loopSuite struct{}

var _ = gc.Suite(loopSuite{})

func (loopSuite) TestDataSurvivesDetaching(c *gc.C) {
	if _, err := os.Stat("/dev/loop-control"); err != nil {
		c.Skip("this host has no loop devices")
	}
	ctx, host := context.Background(), &hoststorage.Host{Root: "/", DataDir: c.MkDir(), ModelUUID: "model"}
	for kind, file := range map[string]string{agentapi.BlockStorage: "", agentapi.FilesystemStorage: "/rows"} {
		task := agentapi.StorageTask{Attachment: agentapi.Attachment{ID: kind + "/0"}, Kind: kind, Provider: agentapi.LoopProvider, Size: 8, Location: c.MkDir()}
		attach := func() string {
			placed, err := host.Attach(ctx, task)
			c.Assert(err, jc.ErrorIsNil)
			return placed.Path + file
		}
		path := attach()
		c.Check(attach(), gc.Equals, path)
		c.Check(os.WriteFile(path, []byte("kept"), 0o600), jc.ErrorIsNil)
		c.Check(host.Detach(ctx, task), jc.ErrorIsNil)
		c.Check(task.Location+"/rows", jc.DoesNotExist)
		data, err := os.ReadFile(attach())
		c.Check(err, jc.ErrorIsNil)
		c.Check(strings.TrimRight(string(data), "\x00"), gc.Equals, "kept")
		c.Assert(host.Detach(ctx, task), jc.ErrorIsNil)
		c.Check(host.Destroy(ctx, task), jc.ErrorIsNil)
		c.Check(filepath.Join(host.DataDir, "storage", task.ID+".img"), jc.DoesNotExist)
	}
}
