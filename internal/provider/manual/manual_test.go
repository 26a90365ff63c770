package manual

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/provider/manual/manualtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct {
	*manualtest.Host
	args      provider.BootstrapParams
	installed cloud.Instance
	progress  []string
}

var _ = gc.Suite(&suite{})

func (s *suite) SetUpTest(c *gc.C) {
	*s = suite{}
	s.Host = manualtest.Start(c)
	s.args = provider.BootstrapParams{
		StartParams: provider.StartParams{MachineID: "0", ToolsDir: c.MkDir()},
		Install: func(ctx context.Context, instance cloud.Instance, host provider.Host) error {
			s.installed = instance
			return host.Run(ctx, "installer")
		},
		Ready:    func(context.Context) error { return nil },
		Progress: func(step string) { s.progress = append(s.progress, step) },
	}
	dir := filepath.Join(s.args.ToolsDir, "agents", "linux-amd64")
	c.Assert(os.MkdirAll(dir, 0o700), jc.ErrorIsNil)
	for _, name := range []string{"jujud", "jujuc"} {
		c.Assert(os.WriteFile(filepath.Join(dir, name), nil, 0o700), jc.ErrorIsNil)
	}
}

func (s *suite) TearDownTest(*gc.C) {
	if s.Host != nil {
		s.Close()
	}
}

func (s *suite) bootstrap(c *gc.C) error {
	prepared, err := Provider{}.Prepare(context.Background(), provider.PrepareParams{CloudName: "manual/me@box"})
	c.Assert(err, jc.ErrorIsNil)
	return Provider{}.Bootstrap(context.Background(), provider.Spec{Cloud: prepared.Cloud, ControllerUUID: "uuid"}, s.args)
}

func (s *suite) refused(c *gc.C, pattern string) {
	err := s.bootstrap(c)
	c.Check(err, gc.ErrorMatches, "(?s)"+pattern)
	c.Check(errors.Is(err, provider.ErrNothingMade), jc.IsTrue)
	c.Check(strings.Join(s.Calls(), " "), gc.Matches, "(inspect)?")
}

func (s *suite) TestBootstrap(c *gc.C) {
	s.OnInstall(func(context.Context, string) (string, int) { return "grigri: start the agent\n", 0 })
	c.Assert(s.bootstrap(c), jc.ErrorIsNil)
	c.Check(s.installed, jc.DeepEquals, cloud.Instance{
		ID: "manual:box", MachineID: "0", Base: "ubuntu@24.04", Hardware: "arch=amd64 cores=2 mem=4096M",
		Addresses: []cloud.Address{{Value: "10.0.0.7", Scope: cloud.ScopePrivate}},
	})
	c.Check(s.progress, jc.DeepEquals, []string{"Checking me@box", "On box: start the agent"})
	c.Check(s.Logins.Load(), gc.Equals, int32(1))
}

func (s *suite) TestUnfitHostIsRefusedUntouched(c *gc.C) {
	for _, unfit := range []struct{ fact, value, pattern string }{
		{"agent", "/var/lib/juju/agents/machine-3/agent.conf", "it already has a Juju or Grigri agent: .*machine-3.*"},
		{"machine", "s390x", `its architecture is "s390x".*`},
		{"machine", "aarch64", "it is arm64, and this client has agents only for amd64.*"},
		{"base", "fedora@41", `it runs "fedora@41".*`},
		{"base", "@", `it runs "Linux".*`},
		{"systemd", "", "it does not run systemd"},
	} {
		s.SetFacts(map[string]string{unfit.fact: unfit.value})
		s.refused(c, "cannot use box: "+unfit.pattern)
	}
	s.SetFacts(nil)
	s.args.Constraints = constraints.Value{Mem: new(uint64(8192))}
	s.refused(c, "cannot use box: it has mem=4096M, not 8192M")
	s.args.Base = "debian@12"
	s.refused(c, "cannot use box: it runs ubuntu@24.04, and debian@12 was asked for")
	s.Write(c, "known_hosts", "")
	s.refused(c, "cannot trust box: .*")
	s.args.Placement = "zone=a"
	s.refused(c, `cannot use the placement "zone=a".*`)
}

func (s *suite) TestFailuresSayWhy(c *gc.C) {
	s.args.Ready = func(context.Context) error { return errors.New("no answer") }
	c.Check(s.bootstrap(c), gc.ErrorMatches, "no answer\n.*--public-address.\nThe agent's log ends with:\n  the agent's last words")
	s.OnInstall(func(context.Context, string) (string, int) {
		return "grigri: update the packages\nReading lists\nE: no\nERROR cannot update the packages: E: no\n", 1
	})
	err := s.bootstrap(c)
	c.Check(err, gc.ErrorMatches, "cannot update the packages: E: no\nIts output ends with:\n  Reading lists\n  E: no")
	c.Check(errors.Is(err, provider.ErrNothingMade), jc.IsFalse)
}

func (s *suite) TestCloudNeedsAHost(c *gc.C) {
	for _, name := range []string{"manual", "manual/", "manual/me@", "manual/a/b"} {
		_, err := Provider{}.Prepare(context.Background(), provider.PrepareParams{CloudName: name})
		c.Check(errors.Is(err, errors.NotValid), jc.IsTrue, gc.Commentf("%s: %v", name, err))
	}
}

func (s *suite) TestAddresses(c *gc.C) {
	for given, want := range map[string]string{
		"10.0.0.7 10.0.0.7":                 "10.0.0.7 local-cloud",
		"203.0.113.7 203.0.113.7":           "203.0.113.7 public",
		"192.168.1.1 10.0.0.7":              "192.168.1.1 public 10.0.0.7 local-cloud",
		"Web.Example.com 10.0.0.7 10.0.0.8": "web.example.com public 10.0.0.7 local-cloud",
		"localhost ::1 fe80::1 10.0.0.8":    "10.0.0.8 local-cloud",
		"not_for_dns 10.0.0.7":              "10.0.0.7 local-cloud",
		"127.0.0.1 127.0.0.1":               "127.0.0.1 public",
	} {
		var got []string
		words := strings.Fields(given)
		for _, address := range addresses(words[0], words[1:]) {
			got = append(got, address.Value, address.Scope)
		}
		c.Check(strings.Join(got, " "), gc.Equals, want)
	}
}

func (s *suite) TestScriptPassesShellcheck(c *gc.C) {
	if _, err := exec.LookPath("shellcheck"); err != nil {
		c.Skip("shellcheck is not installed")
	}
	// The caller sets its variables.
	output, err := exec.Command("shellcheck", "--shell=sh", "--severity=warning", "--exclude=SC2154", "host.sh").CombinedOutput()
	c.Check(err, jc.ErrorIsNil, gc.Commentf("%s", output))
}
