//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// bin holds the release binaries.
var bin = os.Getenv("GRIGRI_BIN")

func Test(t *testing.T) {
	if bin == "" {
		t.Fatal(`the benchmarks measure the release binaries, so they run only under "make bench"`)
	}
	suites := rig.Suites()
	if len(suites) == 0 {
		t.Fatal("no row matches ROWS")
	}
	if !inTestbed() {
		fmt.Print(heading)
	}
	// One at a time, so that each has the machine to itself.
	rig.RunSuites(t, suites, 1)
}

// localSuite gives each test a JUJU_DATA of its own, and ends what the test left running.
type localSuite struct {
	rig.Operator
}

func (s *localSuite) SetUpTest(c *gc.C) {
	s.Operator = rig.Operator{Bin: bin, Data: c.MkDir()}
}

func (s *localSuite) TearDownTest(*gc.C) { s.killAll() }

func (s *localSuite) killAll() {
	rig.Poll(rig.Patience/10000, func() bool {
		left := s.Processes()
		for _, process := range left {
			_ = syscall.Kill(process.PID, syscall.SIGKILL)
		}
		return len(left) == 0
	})
}

func (s *localSuite) bootstrap(c *gc.C) {
	s.Run(c, "bootstrap", "local", "bench", "--config", "allow-unconfined=true")
}

// build compiles the program in testdata/NAME as a release is compiled, and returns its path.
func build(c *gc.C, name string) string {
	program := filepath.Join(c.MkDir(), name)
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w", "-o", program, "./testdata/"+name)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := cmd.CombinedOutput()
	c.Assert(err, jc.ErrorIsNil, gc.Commentf("%s", output))
	return program
}
