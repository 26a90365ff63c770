//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

const (
	lxdMachines   = 5
	addMachineRow = "`add-machine` on LXD until `started`"
	execRow       = "`exec --all -- true` on 5 LXD machines"
)

func inTestbed() bool { return os.Getenv("GRIGRI_TESTBED") != "" }

type lxdSuite struct{ rig.Operator }

var _ = gc.Suite(&lxdSuite{})

func (s *lxdSuite) TestLXD(c *gc.C) {
	if !inTestbed() {
		repeatInTestbed(c)
		return
	}
	s.Operator = rig.Operator{Bin: bin, Data: c.MkDir()}
	// The baseline updates no packages either, and the testbed has no uplink.
	s.Run(c, "bootstrap", "lxd", "bench", "--model-default", "lxd-image=testbed",
		"--model-default", "enable-os-refresh-update=false", "--model-default", "enable-os-upgrade=false")
	s.addMachines(c)
	s.execOnAll(c)
}

// repeatInTestbed runs the test again beside an LXD of its own, and passes its rows on.
func repeatInTestbed(c *gc.C) {
	testbed := rig.Checkout("tests/system/testbed")
	if probe, err := exec.Command(testbed, "true").CombinedOutput(); err != nil {
		lines := strings.Split(strings.TrimSpace(string(probe)), "\n")
		cannotRun(c, addMachineRow+", and "+execRow, lines[len(lines)-1])
	}
	self, err := os.Executable()
	c.Assert(err, jc.ErrorIsNil)
	output, err := exec.Command(testbed, self, "-check.f", c.TestName()).CombinedOutput()
	for line := range strings.Lines(string(output)) {
		if strings.HasPrefix(line, "| ") {
			fmt.Print(line)
		}
	}
	c.Assert(err, jc.ErrorIsNil, gc.Commentf("%s", output))
}

func (s *lxdSuite) addMachines(c *gc.C) {
	var figures, baselines []time.Duration
	for id := range lxdMachines {
		baselines = append(baselines, launch(c))
		figures = append(figures, stopwatch(func() {
			s.Run(c, "add-machine")
			s.Run(c, "wait-for", "machine", strconv.Itoa(id))
		}))
	}
	reportRatio(addMachineRow, median(figures), median(baselines), 1.3)
}

// launch times a container of the same image, until cloud-init has run one command.
func launch(c *gc.C) time.Duration {
	defer mustRun(c, nil, "lxc", "delete", "--force", "bare")
	return stopwatch(func() {
		mustRun(c, nil, "lxc", "launch", "--quiet", "testbed", "bare", "--config", "user.user-data=#cloud-config\nruncmd: [touch /ran]")
		c.Assert(rig.Poll(10*time.Millisecond, func() bool {
			_, err := os.Stat(filepath.Join(os.Getenv("LXD_DIR"), "containers/bare/rootfs/ran"))
			return err == nil
		}), jc.IsTrue)
	})
}

func (s *lxdSuite) execOnAll(c *gc.C) {
	if _, err := exec.LookPath("ansible"); err != nil {
		cannotRun(c, execRow, "the baseline needs Debian's ansible-core")
	}
	inventory := ""
	for _, machine := range s.AwaitStatus(c, "the status", func(rig.Status) bool { return true }).Machines {
		inventory += machine.Address + ","
	}
	settings := []string{
		"LC_ALL=C.UTF-8",
		"ANSIBLE_HOME=" + c.MkDir(),
		"ANSIBLE_PIPELINING=true",
		"ANSIBLE_SSH_ARGS=-F none -o ControlMaster=auto -o ControlPersist=10m -o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no",
		"ANSIBLE_SSH_CONTROL_PATH_DIR=" + c.MkDir(),
		// Otherwise it would look for Python on every run.
		"ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3",
	}
	ansible := func() {
		output := mustRun(c, settings, "ansible", "all", "--inventory", inventory, "--forks", strconv.Itoa(lxdMachines),
			"--user", "ubuntu", "--private-key", filepath.Join(s.Data, "ssh/juju_id_rsa"), "-m", "command", "-a", "true")
		c.Assert(strings.Count(output, "rc=0"), gc.Equals, lxdMachines)
	}
	c.Assert(strings.Count(s.Run(c, "exec", "--all", "--format", "json", "--", "true"), `"return-code"`), gc.Equals, lxdMachines)
	// This run opens the connections that the others use.
	ansible()
	var figures, baselines []time.Duration
	for range 9 {
		figures = append(figures, stopwatch(func() { s.Run(c, "exec", "--all", "--", "true") }))
		baselines = append(baselines, stopwatch(ansible))
	}
	r := timed(execRow, median(figures), median(baselines))
	faster := median(baselines).Seconds() / median(figures).Seconds()
	r.ratio, r.target, r.met = fmt.Sprintf("%.1fx faster", faster), "at least 10x faster", faster >= 10
	r.print()
}

func mustRun(c *gc.C, env []string, program string, args ...string) string {
	result := rig.Try(env, program, args...)
	c.Assert(result.Code, gc.Equals, 0, gc.Commentf("%s %s: %s", program, strings.Join(args, " "), result))
	return result.Stdout
}
