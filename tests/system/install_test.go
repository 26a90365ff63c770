//go:build system

package system

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// installSuite installs Grigri in a container that has no checkout, and uses it there as an ordinary user.
type installSuite struct{ hostSuite }

var _ = gc.Suite(&installSuite{})

func (*installSuite) SetUpSuite(c *gc.C) {
	if testing.Short() {
		c.Skip("it compiles the agents twice more, and SHORT is set")
	}
}

func shell(c *gc.C, dir, script string, env ...string) string {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	c.Assert(err, jc.ErrorIsNil, gc.Commentf("%s: %s", script, out))
	return strings.TrimSpace(string(out))
}

func bootstrapAndDeploy(c *gc.C, container string) {
	lxc(c, "file", "push", "--quiet", "--recursive", rig.Checkout("examples/greeter"), container+"/opt")
	inside(c, container, `useradd --create-home newcomer
		su - newcomer -c 'grigri bootstrap local first && grigri deploy /opt/greeter'`)
	awaitInside(c, container, `su - newcomer -c 'grigri status' | grep 'greeter/0.* active'`)
	inside(c, container, `su - newcomer -c 'grigri destroy-controller first --destroy-all-models --no-prompt'`)
}

func (s *installSuite) TestPackages(c *gc.C) {
	dist := c.MkDir()
	c.Assert(rig.Make("dist", "DIST="+dist, "PLATFORMS=linux-"+runtime.GOARCH), jc.ErrorIsNil)
	c.Check(strings.Count(shell(c, dist, "sha256sum --check SHA256SUMS"), ": OK"), gc.Equals, 2)

	shell(c, dist, "tar --strip-components=1 -xf *.tar.gz; test -s completions/grigri.zsh")
	others, _ := filepath.Glob(filepath.Join(dist, "agents/*/jujud"))
	var machines []elf.Machine
	for _, path := range append(others, filepath.Join(dist, "jujud")) {
		program, err := elf.Open(path)
		c.Assert(err, jc.ErrorIsNil)
		c.Check(program.Section(".interp"), gc.IsNil, gc.Commentf("%s is not static", path))
		machines = append(machines, program.Machine)
		c.Check(program.Close(), jc.ErrorIsNil)
	}
	c.Check(machines, jc.SameContents, []elf.Machine{elf.EM_X86_64, elf.EM_AARCH64})

	s.launch(c, "from-deb")
	shell(c, dist, "lxc file push --quiet *.deb from-deb/root/grigri.deb")
	inside(c, "from-deb", "dpkg --install /root/grigri.deb; test -s /usr/share/bash-completion/completions/grigri")
	bootstrapAndDeploy(c, "from-deb")
	inside(c, "from-deb", "dpkg --purge grigri; test ! -e /usr/lib/grigri")
}

// Git takes the project's URL to mean the checkout, so what is installed is its last commit.
func (s *installSuite) TestGoInstall(c *gc.C) {
	dir := c.MkDir()
	shell(c, dir, `git init --quiet --bare --initial-branch=main origin
		git -C origin fetch --quiet --update-shallow "$CHECKOUT" HEAD:refs/heads/main
		export GOPROXY="file://$(go env GOMODCACHE)/cache/download" GOMODCACHE="$PWD/modules" GOBIN="$PWD/bin"
		CGO_ENABLED=0 go install -trimpath -modcacherw github.com/grigri-dev/grigri/cmd/...@latest`,
		"CHECKOUT="+rig.Checkout(), "GOPRIVATE=github.com/grigri-dev", "GONOPROXY=", "GOSUMDB=off", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+dir+"/origin.insteadOf", "GIT_CONFIG_VALUE_0=https://github.com/grigri-dev/grigri")

	s.launch(c, "from-go")
	shell(c, dir, "lxc file push --quiet bin/* from-go/usr/local/bin/")
	bootstrapAndDeploy(c, "from-go")
}
