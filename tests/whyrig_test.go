package tests

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// whySuite brings about each cause, reads what "grigri why" makes of it, and
// does as it says. The tests share a controller, and each has a model.
type whySuite struct {
	localSuite
	model string
	// dir holds the charms, and the scripts that their hooks run.
	dir string
}

var _ = gc.Suite(&whySuite{})

func (s *whySuite) SetUpSuite(c *gc.C) {
	s.Operator = rig.Operator{Bin: bin, Data: c.MkDir()}
	s.Run(c, "bootstrap", "local", "why", "--model-default", "allow-unconfined=true", "--model-default", "automatically-retry-hooks=false")
}

func (s *whySuite) TearDownSuite(*gc.C) { killAll(s.Operator) }

func (s *whySuite) SetUpTest(c *gc.C) {
	s.dir = c.MkDir()
	s.model = "m" + filepath.Base(s.dir)
	s.Run(c, "add-model", s.model)
}

func (s *whySuite) TearDownTest(*gc.C) {}

// deploy deploys a charm that is active once installed, and whose hooks run the scripts given to on.
func (s *whySuite) deploy(c *gc.C, name, metadata string, args ...string) {
	dir := filepath.Join(s.dir, name)
	c.Assert(os.Mkdir(dir, 0o755), jc.ErrorIsNil)
	for file, content := range map[string]string{
		"metadata.yaml": "name: " + name + "\nsummary: s\ndescription: d\n" + metadata + "\n",
		"config.yaml":   "options: {round: {type: int, default: 0}}\n",
		"dispatch": "#!/bin/sh\ndir='" + s.dir + "' hook=${JUJU_DISPATCH_PATH##*/}\n" +
			`[ "$hook" != install ] || status-set active` + "\n" +
			`[ ! -e "$dir/` + name + `.$hook" ] || . "$dir/` + name + `.$hook"` + "\n",
	} {
		c.Assert(os.WriteFile(filepath.Join(dir, file), []byte(content), 0o755), jc.ErrorIsNil)
	}
	s.Run(c, append([]string{"deploy", dir}, args...)...)
}

// on sets the script of a hook, such as "db.stop".
func (s *whySuite) on(c *gc.C, hook, script string) {
	path := filepath.Join(s.dir, hook)
	c.Assert(os.WriteFile(path+".new", []byte(script+"\n"), 0o644), jc.ErrorIsNil)
	c.Assert(os.Rename(path+".new", path), jc.ErrorIsNil)
}

// hang is a script that waits for ever in a child, whose id it leaves in the file "child".
const hang = `tail -f /dev/null & echo $! >"$dir/child.new"; mv "$dir/child.new" "$dir/child"; wait`

func (s *whySuite) awaitFile(c *gc.C, name string) string {
	var content []byte
	s.Await(c, "the file "+name, func() bool {
		var err error
		content, err = os.ReadFile(filepath.Join(s.dir, name))
		return err == nil
	})
	return strings.TrimSpace(string(content))
}

// started waits until the units have run every hook up to start.
func (s *whySuite) started(c *gc.C, units ...string) {
	s.AwaitActive(c, units...)
	s.settled(c)
}

// ask returns nothing, and false, while the controller cannot say.
func (s *whySuite) ask(args ...string) (params.Explanation, bool) {
	var explanation params.Explanation
	result := s.Try(append([]string{"why", "--format", "json"}, args...)...)
	return explanation, json.Unmarshal([]byte(result.Stdout), &explanation) == nil && result.Code == 0
}

// chain is a cause's chain on one line.
func chain(cause params.Cause) string {
	var links []string
	for _, link := range cause.Chain {
		links = append(links, link.Kind+" "+link.ID+" "+link.State)
	}
	return strings.Join(links, " < ")
}

// await returns the first cause, among those of "why args", that is accepted.
func (s *whySuite) await(c *gc.C, what string, accept func(params.Cause) bool, args ...string) (found params.Cause) {
	if !rig.Poll(rig.Patience/3000, func() bool {
		explanation, _ := s.ask(args...)
		i := slices.IndexFunc(explanation.Causes, accept)
		if i >= 0 {
			found = explanation.Causes[i]
		}
		return i >= 0
	}) {
		c.Fatalf("gave up waiting for %s\n%s\n%s", what, s.Try("why"), s.Try("status"))
	}
	c.Log(s.Try(append([]string{"why"}, args...)...))
	return found
}

// explains waits for a cause of a kind with the given links.
func (s *whySuite) explains(c *gc.C, subject, kind string, links ...string) params.Cause {
	want := strings.Join(links, " < ")
	return s.await(c, want, func(cause params.Cause) bool { return cause.Kind == kind && chain(cause) == want }, subject)
}

// follow runs the first of a cause's commands that has the given words, and agrees to any question.
func (s *whySuite) follow(c *gc.C, cause params.Cause, words string) {
	i := slices.IndexFunc(cause.Remedies, func(r params.Remedy) bool { return strings.Contains(r.Command, words) })
	c.Assert(i >= 0, jc.IsTrue, gc.Commentf("no %q among %v", words, cause.Remedies))
	args := strings.Fields(cause.Remedies[i].Command)
	c.Assert(args[0], gc.Equals, "grigri")
	if args[1] == "remove-unit" || args[1] == "remove-machine" {
		args = append(args, "--no-prompt")
	}
	s.Run(c, args[1:]...)
}

// settled waits until there is nothing to explain, and returns the status.
func (s *whySuite) settled(c *gc.C) rig.Status {
	if !rig.Poll(rig.Patience/3000, func() bool {
		explanation, ok := s.ask()
		return ok && len(explanation.Causes) == 0
	}) {
		c.Fatalf("the model did not settle\n%s\n%s", s.Try("why"), s.Try("status"))
	}
	return s.AwaitStatus(c, "the status", func(rig.Status) bool { return true })
}

// agent returns the process of a machine's agent, and its data directory.
func (s *whySuite) agent(c *gc.C, machine string) (pid int, dataDir string) {
	status := s.AwaitStatus(c, "machine "+machine, func(s rig.Status) bool { return s.Machines[machine].Agent.Current == "started" })
	pid = s.agentPID(c, status.Machines[machine].Address)
	for _, process := range s.Processes() {
		if process.PID == pid {
			dataDir = process.Args[slices.Index(process.Args, "--data-dir")+1]
		}
	}
	return pid, dataDir
}

// stopAgent ends a machine's agent so that it stays down, and returns its data directory.
func (s *whySuite) stopAgent(c *gc.C, machine string) string {
	pid, dataDir := s.agent(c, machine)
	c.Assert(syscall.Kill(pid, syscall.SIGTERM), jc.ErrorIsNil)
	s.Await(c, "the agent to stop", func() bool { return syscall.Kill(pid, 0) != nil })
	return dataDir
}
