package resolver_test

import (
	"fmt"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

type storageSuite struct {
	local  resolver.Local
	remote resolver.Remote
}

var _ = gc.Suite(&storageSuite{})

func (s *storageSuite) SetUpTest(*gc.C) {
	s.local = resolver.Local{CharmURL: "local:db-0", LeaderSettingsSeen: true}
	s.remote = resolver.Remote{Unit: "db/0", ConfigHash: "a", Storage: []resolver.RemoteStorage{
		{Storage: hook.Storage{ID: "data/0"}, Ready: true}, {Storage: hook.Storage{ID: "logs/1"}},
	}}
}

// expect runs hooks until the unit has something else to do, and checks the sequence.
func (s *storageSuite) expect(c *gc.C, want ...string) {
	var steps []string
	op := resolver.Next(s.local, s.remote)
	for ; op.Action == resolver.RunHook; op = resolver.Next(s.local, s.remote) {
		steps = append(steps, op.Hook.Name())
		s.local.Begin(op.Hook)
		s.local.Done()
	}
	end := map[resolver.Action]string{
		resolver.Wait: "idle", resolver.AwaitStorage: "await ", resolver.ReleaseStorage: "release ", resolver.Die: "die", resolver.DropHook: "drop",
	}
	c.Check(append(steps, fmt.Sprint(end[op.Action], op.Storage)), jc.DeepEquals, want)
}

func (s *storageSuite) start(c *gc.C) {
	s.expect(c, "data-storage-attached", "await logs/1")
	s.remote.Storage[1].Ready = true
	s.expect(c, "logs-storage-attached", "install", "config-changed", "start", "idle")
}

func (s *storageSuite) TestDetachingComesBeforeStop(c *gc.C) {
	s.start(c)
	s.remote.Dying = true
	s.expect(c, "data-storage-detaching", "logs-storage-detaching", "stop", "remove", "die")
}

func (s *storageSuite) TestLaterStorageBlocksNothingAndMayGoUnannounced(c *gc.C) {
	s.start(c)
	s.remote.Storage = append(s.remote.Storage, resolver.RemoteStorage{Storage: hook.Storage{ID: "logs/2"}})
	s.remote.ConfigHash = "b"
	s.expect(c, "config-changed", "idle")
	s.remote.Storage[2].Detaching = true
	s.expect(c, "release logs/2")
}

func (s *storageSuite) TestNoHookRunsUntilStorageIsBackAfterAReboot(c *gc.C) {
	s.start(c)
	s.local.Rebooted, s.remote.Storage[0].Ready = true, false
	s.expect(c, "await data/0")
	s.remote.Storage[0].Ready = true
	s.expect(c, "start", "idle")
}

func (s *storageSuite) TestStorageTakenByForce(c *gc.C) {
	s.start(c)
	s.local.Begin(hook.Hook{Kind: hook.StorageAttached, Storage: hook.Storage{ID: "logs/2"}})
	s.expect(c, "drop")
	s.local.Pending, s.remote.Storage = nil, s.remote.Storage[:1]
	s.expect(c, "logs-storage-detaching", "idle")
}
