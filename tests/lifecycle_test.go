package tests

import (
	"io/fs"
	"path/filepath"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// lifecycleSuite follows controllers and the example charms from bootstrap to destruction.
type lifecycleSuite struct{ localSuite }

var _ = gc.Suite(&lifecycleSuite{})

// deployExamples returns the page's address once it holds the greeter's token.
func (s *lifecycleSuite) deployExamples(c *gc.C) (url string) {
	s.Run(c, "deploy", rig.Checkout("examples/greeter"))
	s.Run(c, "deploy", rig.Checkout("examples/web"))
	s.Run(c, "integrate", "web", "greeter")
	status := s.AwaitActive(c, "web/0", "greeter/0")
	url = "http://" + status.Unit("web/0").Address + ":8080/"
	token := status.Unit("greeter/0").Workload.Message
	c.Assert(token, gc.Matches, "token [0-9a-f]{12}")
	c.Assert(rig.Page(url), jc.Contains, token)
	return url
}

func (s *lifecycleSuite) greet(c *gc.C, url, greeting string) {
	s.Run(c, "config", "greeter", "greeting="+greeting)
	s.Await(c, greeting, func() bool { return strings.HasPrefix(rig.Page(url), greeting+"\n") })
}

// checkNothingLeft allows only the client's own files, which must no longer know the controller.
func (s *lifecycleSuite) checkNothingLeft(c *gc.C) {
	c.Check(s.Processes(), gc.HasLen, 0)
	err := filepath.WalkDir(s.Data, func(path string, entry fs.DirEntry, err error) error {
		if path != s.Data && (entry.IsDir() || filepath.Dir(path) != s.Data) {
			c.Errorf("left behind: %s", path)
		}
		return err
	})
	c.Check(err, jc.ErrorIsNil)
	c.Check(s.Try("status").Code, gc.Equals, 1)
}

func (s *lifecycleSuite) TestMainJob(c *gc.C) {
	s.bootstrap(c, "main")
	url := s.deployExamples(c)
	s.greet(c, url, `it's "$HOME"`)

	c.Log("The workload outlives its agent.")
	page := rig.Page(url)
	s.crash(c, s.agentPID(c, s.AwaitActive(c, "web/0").Unit("web/0").Address))
	c.Check(rig.Page(url), gc.Equals, page)
	s.greet(c, url, "after a crash")

	c.Log("Everything pauses and resumes.")
	s.Run(c, "local", "stop")
	c.Check(s.Processes(), gc.HasLen, 0)
	s.Run(c, "local", "start")
	s.Await(c, "the workload to return", func() bool { return rig.Page(url) != "" })

	c.Log("A host's reboot ends every process with no warning.")
	killAll(s.Operator)
	s.Run(c, "local", "start")
	s.greet(c, url, "after a reboot")

	s.Run(c, "destroy-controller", "main", "--destroy-all-models", "--no-prompt")
	s.checkNothingLeft(c)
}

func (s *lifecycleSuite) TestTwoControllersSideBySide(c *gc.C) {
	s.bootstrap(c, "first")
	first := s.deployExamples(c)
	s.bootstrap(c, "second")
	second := s.deployExamples(c)
	c.Check(rig.Page(first), gc.Not(gc.Equals), rig.Page(second))

	s.Run(c, "kill-controller", "first", "--no-prompt")
	c.Check(rig.Page(first), gc.Equals, "")
	s.greet(c, second, "still here")

	c.Log("A controller that is down can be killed too.")
	s.Run(c, "local", "stop")
	s.Run(c, "kill-controller", "second", "--no-prompt")
	s.checkNothingLeft(c)
}
