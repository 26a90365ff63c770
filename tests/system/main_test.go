//go:build system

package system

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

const (
	// image is the alias of the testbed's image, and imageBase what it runs.
	image     = "testbed"
	imageBase = "debian@12"
	// gateway is the address of the tests on the testbed's bridge.
	gateway = "10.77.0.1"
)

var (
	// bin holds the binaries under test.
	bin = os.Getenv("GRIGRI_BIN")
	// scratch is a directory in memory that goes with the testbed.
	scratch = os.Getenv("GRIGRI_TESTBED")

	// offline is the flags that let a controller's machines boot with no uplink.
	offline = []string{
		"--model-default", "enable-os-refresh-update=false",
		"--model-default", "enable-os-upgrade=false",
		"--model-default", "lxd-image=" + image,
	}
)

func Test(t *testing.T) {
	if scratch == "" || bin == "" {
		t.Fatal(`these tests create and delete containers, so they run only under "make test-system"`)
	}
	var part, parts int
	if _, err := fmt.Sscanf(os.Getenv("GRIGRI_PART"), "%d/%d", &part, &parts); err != nil || part < 1 || part > parts {
		t.Fatal("PART must be like 1/2, for the first half of the suites")
	}
	var suites []rig.Suite
	for i, suite := range rig.Suites() {
		if i%parts == part-1 {
			suites = append(suites, suite)
		}
	}
	// One at a time, because they share an LXD.
	rig.RunSuites(t, suites, 1)
}

// hostSuite gives each test an empty JUJU_DATA, and deletes the containers that it launched.
type hostSuite struct {
	rig.Operator
	launched []string
}

func (s *hostSuite) SetUpTest(c *gc.C) {
	s.Operator, s.launched = rig.Operator{Bin: bin, Data: c.MkDir()}, nil
}

func (s *hostSuite) TearDownTest(*gc.C) {
	for _, name := range s.launched {
		tryLXC("delete", "--force", name)
	}
}

// bootstrap makes an LXD controller of the test's own. Most tests can use modelSuite's.
func (s *hostSuite) bootstrap(c *gc.C, name string, flags ...string) {
	s.Run(c, append(append([]string{"bootstrap", "lxd", name}, offline...), flags...)...)
}

// launch boots a container that Grigri knows nothing of, and returns its address
// once cloud-init has finished. The flags are those of "lxc launch".
func (s *hostSuite) launch(c *gc.C, name string, flags ...string) string {
	s.launched = append(s.launched, name)
	lxc(c, append([]string{"launch", "--quiet", image, name}, flags...)...)
	awaitInside(c, name, "test -e /var/lib/cloud/instance/boot-finished")
	return addressOf(c, name)
}

// modelSuite gives each test a new model, called s.model and selected, on the
// LXD controller "shared". The first test to need that controller makes it.
type modelSuite struct {
	hostSuite
	model string
}

func (s *modelSuite) SetUpTest(c *gc.C) {
	s.Operator, s.launched = rig.Operator{Bin: bin, Data: filepath.Join(scratch, "shared")}, nil
	if s.Try("switch", "shared").Code != 0 {
		s.bootstrap(c, "shared")
	}
	s.model = "test-" + strings.ToLower(rand.Text()[:8])
	s.Run(c, "add-model", s.model)
}

func (s *modelSuite) TearDownTest(c *gc.C) {
	// The test may have destroyed it already.
	s.Try("destroy-model", s.model, "--no-prompt", "--force", "--no-wait", "--destroy-storage")
	s.hostSuite.TearDownTest(c)
}

// awaitMachine waits until a machine's agent has started. Its InstanceID is its container's name.
func (s *hostSuite) awaitMachine(c *gc.C, id string) rig.Machine {
	return s.AwaitStatus(c, "machine "+id+" to start", func(status rig.Status) bool {
		return status.Machines[id].Agent.Current == "started"
	}).Machines[id]
}
