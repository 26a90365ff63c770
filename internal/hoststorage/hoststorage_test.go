package hoststorage_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/hoststorage"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct {
	ctx            context.Context
	host           *hoststorage.Host
	task           agentapi.StorageTask
	home, location string
}

var _ = gc.Suite(&suite{})

func (s *suite) SetUpTest(c *gc.C) {
	root := c.MkDir()
	s.ctx, s.host = context.Background(), &hoststorage.Host{Root: root, DataDir: filepath.Join(root, "juju"), ModelUUID: "first"}
	s.task = agentapi.StorageTask{
		Attachment: agentapi.Attachment{ID: "data/0"}, Kind: agentapi.FilesystemStorage, Provider: agentapi.RootfsProvider, Location: "/../srv/db",
	}
	s.home, s.location = filepath.Join(root, "juju/storage/data/0"), filepath.Join(root, "srv/db")
}

func (s *suite) fill(c *gc.C) {
	for range 2 {
		placed, err := s.host.Attach(s.ctx, s.task)
		c.Assert(err, jc.ErrorIsNil)
		c.Assert(placed.Path, gc.Equals, s.location)
	}
	c.Assert(os.MkdirAll(s.location+"/sealed/rows", 0o755), jc.ErrorIsNil)
	c.Assert(s.host.Detach(s.ctx, s.task), jc.ErrorIsNil)
}

func (s *suite) TestDataLastsUntilItIsDestroyed(c *gc.C) {
	s.fill(c)
	c.Check(s.location, jc.DoesNotExist)
	c.Check(s.home+"/sealed/rows", jc.IsDirectory)
	c.Assert(os.Chmod(s.home+"/sealed", 0o500), jc.ErrorIsNil)
	for range 2 {
		c.Assert(s.host.Destroy(s.ctx, s.task), jc.ErrorIsNil)
	}
	c.Check(s.home, jc.DoesNotExist)
}

func (s *suite) TestFilesAtTheLocationAreLeftAlone(c *gc.C) {
	c.Assert(os.MkdirAll(s.location+"/theirs", 0o755), jc.ErrorIsNil)
	_, err := s.host.Attach(s.ctx, s.task)
	c.Check(err, gc.ErrorMatches, ".*/srv/db is not empty.*")
	c.Check(s.host.Detach(s.ctx, s.task), jc.ErrorIsNil)
	c.Check(s.host.Destroy(s.ctx, s.task), jc.ErrorIsNil)
	c.Check(s.location+"/theirs", jc.IsDirectory)
}

func (s *suite) TestAnotherModelsStorageIsLeftAlone(c *gc.C) {
	s.fill(c)
	s.host.ModelUUID = "second"
	_, err := s.host.Attach(s.ctx, s.task)
	c.Check(err, gc.ErrorMatches, ".* is left from another model.*")
	c.Check(s.host.Destroy(s.ctx, s.task), jc.ErrorIsNil)
	c.Check(s.home+"/sealed/rows", jc.IsDirectory)
}

func (s *suite) TestNothingIsMountedOnASharedHost(c *gc.C) {
	s.task.Provider = agentapi.TmpfsProvider
	_, err := s.host.Attach(s.ctx, s.task)
	c.Check(err, gc.ErrorMatches, "tmpfs storage needs a machine that has its host to itself")
}
