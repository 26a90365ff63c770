package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

// controllerSuite covers choosing, adding and destroying models and controllers.
type controllerSuite struct{ withController }

var _ = gc.Suite(&controllerSuite{})

func (s *controllerSuite) TestAddModelAndSwitch(c *gc.C) {
	s.tells(c, "Added 'one' model on local for user 'admin'", "add-model", "one", "local", "--config", "update-status-hook-interval=10s")
	s.run(c, "add-model", "--no-switch", "two", "--controller", "test")
	c.Check(s.run(c, "switch"), gc.Equals, "test:admin/one\n")
	c.Check(s.run(c, "model-config", "update-status-hook-interval"), gc.Equals, "10s\n")
	s.fails(c, exitFailure, ".*already exists.*", "add-model", "two")

	s.tells(c, "test:admin/one -> test:admin/two", "switch", "two")
	s.tells(c, "test:admin/two (no change)", "switch", "test")
	s.tells(c, "-> test:admin/controller", "switch", "-c", "test", "-m", "controller")
	s.fails(c, exitFailure, ".*model test:admin/three not found\n.*admin/one, admin/two.", "switch", "three")
	s.fails(c, exitFailure, ".*controller other not found\nKnown controllers: test.", "switch", "other:one")
}

func (s *controllerSuite) TestWhichModelACommandUses(c *gc.C) {
	name := func(args ...string) string {
		return strings.TrimSpace(s.run(c, append([]string{"model-config", "name"}, args...)...))
	}
	c.Check(name(), gc.Equals, "default")
	c.Check(name("-m", "test:admin/controller"), gc.Equals, "controller")
	c.Check(name("-m", strings.TrimSpace(s.run(c, "model-config", "-m", "controller", "uuid"))), gc.Equals, "controller")

	s.env["JUJU_MODEL"] = "test:controller"
	c.Check(name(), gc.Equals, "controller")
	c.Check(name("-m", "default"), gc.Equals, "default")
	c.Check(s.run(c, "switch"), gc.Equals, "test:admin/controller\n")
	s.fails(c, exitFailure, "cannot switch when JUJU_MODEL.*", "switch", "default")

	s.env["JUJU_CONTROLLER"] = "other"
	s.fails(c, exitFailure, `.*JUJU_MODEL names "test" but JUJU_CONTROLLER names "other".*`, "status")
}

func (s *controllerSuite) TestAModelThatAnotherClientReplacedIsFound(c *gc.C) {
	s.editFiles(c, func(files *clientstore.Files) error {
		files.SetModel("test", "admin/default", "00000000-0000-4000-8000-000000000000")
		return nil
	})
	c.Check(s.status(c, "model", "name"), gc.Equals, "default")
}

func (s *controllerSuite) TestAddModelLeavesJujusSelection(c *gc.C) {
	path := filepath.Join(s.env["JUJU_DATA"], "controllers.yaml")
	data, err := os.ReadFile(path)
	c.Assert(err, jc.ErrorIsNil)
	writeFile(c, s.env["JUJU_DATA"], "controllers.yaml", strings.Replace(string(data), "current-controller: test", "  prod: {uuid: u}\ncurrent-controller: prod", 1))

	s.tells(c, `Run "grigri switch test"`, "add-model", "-c", "test", "one")
	c.Check(s.run(c, "switch"), gc.Equals, "prod\n")
	s.tells(c, "prod (controller) -> test:admin/one", "switch", "test")
}

func (s *controllerSuite) TestAControllerThatIsDown(c *gc.C) {
	s.server.Stop(c)
	const wayOut = `cannot reach the controller at .*\nStart it with "grigri local start test", or remove it with "grigri kill-controller test".`
	s.fails(c, exitFailure, wayOut, "status")
	s.fails(c, exitFailure, wayOut, "destroy-controller", "test", "--no-prompt")
	c.Check(s.machineDir, jc.IsDirectory)

	s.tells(c, "Controller test destroyed.", "kill-controller", "test", "--no-prompt")
	s.checkControllerGone(c)
}

func (s *controllerSuite) TestKillKeepsStorageUnlessTold(c *gc.C) {
	s.server.Stop(c)
	store := filepath.Join(s.machineDir, statetest.ModelUUID, "machine-0", "var", "lib", "juju", "storage", "data")
	c.Assert(os.MkdirAll(store, 0o700), jc.ErrorIsNil)
	writeFile(c, store, "0.owner", statetest.ModelUUID)
	for _, flag := range []string{"--timeout=1m", "--timeout=0", "--release-storage"} {
		s.fails(c, exitFailure, ".*its machines hold storage: data/0 on juju-.*-0\n.*--destroy-storage.", "kill-controller", "test", "--no-prompt", flag)
	}
	c.Check(store, jc.IsDirectory)

	s.tells(c, "Controller test destroyed.", "kill-controller", "test", "--no-prompt", "--destroy-storage")
	s.checkControllerGone(c)
}

func (s *controllerSuite) checkControllerGone(c *gc.C) {
	entries, err := os.ReadDir(s.env["JUJU_DATA"])
	c.Check(err, jc.ErrorIsNil)
	c.Check(entries, gc.HasLen, 0)
}

// finishModel does the undertaker's work on the empty model.
func (s *controllerSuite) finishModel(c *gc.C) {
	c.Assert(s.server.Model.MarkDead(context.Background()), jc.ErrorIsNil)
	c.Assert(s.server.Model.Remove(context.Background()), jc.ErrorIsNil)
}

func (s *controllerSuite) TestDestroyModelWaitsThroughARestart(c *gc.C) {
	s.stdin = "y\n"
	s.fails(c, exitFailure, `aborted: "y" is not the model's name`, "destroy-model", "default")
	c.Check(s.status(c, "model", "model-status", "current"), gc.Equals, "available")

	s.stdin = "default\n"
	destroy := s.start("destroy-model", "test:default", "--destroy-storage")
	destroy.stderr.await(c, "Destroying model")
	s.server.Restart(c)
	s.finishModel(c)
	_, stderr := destroy.exits(c, 0)
	c.Check(stderr, jc.Contains, "Model destroyed.")
	s.fails(c, exitFailure, "no model is selected on controller test\n.*add-model.*", "status")
	s.fails(c, exitFailure, "model test:admin/default not found.*", "status", "-m", "default")
}

func (s *controllerSuite) TestDestroyModelSaysWhatIsLeft(c *gc.C) {
	s.server.Deploy(c, dbCharm(), 1)
	s.fails(c, exitFailure, "timed out after 1ms waiting for model default to be removed: .*application.*\nThe removal goes on.*--force.",
		"destroy-model", "default", "--no-prompt", "--timeout", "0.001s")

	destroy := s.start("destroy-model", "default", "--no-prompt", "--force")
	destroy.stderr.await(c, "Destroying model")
	destroy.interrupt()
	_, stderr := destroy.exits(c, exitFailure)
	c.Check(stderr, gc.Matches, "(?s).*ERROR .*interrupted\nThe removal goes on.*")
}

func (s *controllerSuite) TestDestroyController(c *gc.C) {
	destroy := s.start("destroy-controller", "test", "--no-prompt")
	destroy.stderr.await(c, "Destroying controller")
	c.Check(s.machineDir, jc.IsDirectory)
	s.finishModel(c)
	c.Assert(s.server.State.Model(statetest.ControllerModelUUID).MarkDead(context.Background()), jc.ErrorIsNil)
	destroy.exits(c, 0)
	s.checkControllerGone(c)
}

func (s *controllerSuite) TestTheControllersOwnModelIsEmptiedToo(c *gc.C) {
	statetest.AddMachine(c, s.server.State.Model(statetest.ControllerModelUUID))
	c.Assert(s.server.Model.Destroy(context.Background(), state.Removal{}), jc.ErrorIsNil)
	s.finishModel(c)
	s.tells(c, "waiting for model controller to be removed: 1 machine", "kill-controller", "test", "--no-prompt", "--timeout", "1ms")
}

func (s *controllerSuite) TestAControllerInUse(c *gc.C) {
	s.server.Deploy(c, dbCharm(), 1)
	s.fails(c, exitFailure, ".*admin/default.*--destroy-all-models.*", "destroy-controller", "test", "--no-prompt")
	s.tells(c, "Going straight to the cloud: timed out", "kill-controller", "test", "--no-prompt", "--timeout", "1ms")
	s.checkControllerGone(c)
}
