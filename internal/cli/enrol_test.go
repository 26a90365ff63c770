package cli

import (
	"context"
	"path/filepath"
	"strings"

	jc "github.com/juju/testing/checkers"
	"golang.org/x/crypto/ssh"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/provider/manual/manualtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

type enrolSuite struct {
	withController
	host *manualtest.Host
}

var _ = gc.Suite(&enrolSuite{})

func (s *enrolSuite) SetUpTest(c *gc.C) {
	s.withController.SetUpTest(c)
	s.host = nil
	s.host = manualtest.Start(c)
	archive := tools.Tools{Version: version.Binary{Number: version.Current(), Release: "ubuntu", Arch: "amd64"}, SHA256: strings.Repeat("0", 64), Size: 1}
	c.Assert(s.server.State.AddAgentBinary(context.Background(), archive), jc.ErrorIsNil)
}

func (s *enrolSuite) TearDownTest(c *gc.C) {
	if s.host != nil {
		s.host.Close()
	}
	s.withController.TearDownTest(c)
}

// undertake does for a machine whose removal is forced what the model's workers would.
func (s *enrolSuite) undertake(c *gc.C, id string) {
	ctx, cancel := context.WithTimeout(context.Background(), longWait)
	defer cancel()
	c.Assert(s.server.State.Watch(ctx, func(v state.View) (bool, error) {
		model, err := v.In(statetest.ModelUUID)
		machine, missing := model.Machine(id)
		return missing == nil && machine.Life != "alive", err
	}), jc.ErrorIsNil)
	_, err := s.server.Model.RunCleanups(ctx)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(s.server.Model.MarkMachineForRemoval(ctx, id), jc.ErrorIsNil)
	c.Assert(s.server.Model.RemoveMachine(ctx, id), jc.ErrorIsNil)
}

func (s *enrolSuite) checkNoRecord(c *gc.C, calls ...string) {
	c.Check(statetest.Read(c, s.server.Model, state.ModelView.Machines), gc.HasLen, 0)
	c.Check(s.host.Calls(), jc.DeepEquals, calls)
}

func (s *enrolSuite) TestEnrol(c *gc.C) {
	s.host.OnInstall(func(_ context.Context, script string) (string, int) {
		c.Check(script, jc.Contains, s.server.Addr)
		return "", 0
	})
	key := writeFile(c, c.MkDir(), "key.pub", string(ssh.MarshalAuthorizedKey(s.host.NewKey(c, "other").PublicKey())))
	enrolling := s.start("add-machine", "ssh:me@box", "--public-address", "web.example.com",
		"--private-key", filepath.Join(s.host.Dir, "key"), "--public-key", key)
	enrolling.stderr.await(c, "Waiting for the agent of machine 0 to start")
	ctx := context.Background()
	_, err := s.server.Model.PrepareInstaller(ctx, "0", statetest.AgentPassword, statetest.Nonce)
	c.Assert(err, jc.ErrorIsNil)
	s.server.Agent(c, names.NewMachineTag("0"))
	c.Assert(s.server.Model.SetMachineStatus(ctx, "0", status.Info{Status: status.Started}), jc.ErrorIsNil)
	_, stderr := enrolling.exits(c, 0)
	c.Check(stderr, jc.HasSuffix, "created machine 0\n")
	c.Check(s.host.Calls(), jc.DeepEquals, []string{"inspect", "claim", "authorize"})
	for field, want := range map[string]any{
		"instance-id": "manual:box", "dns-name": "web.example.com", "hardware": "arch=amd64 cores=2 mem=4096M",
		"ip-addresses": []any{"web.example.com", "10.0.0.7"},
	} {
		c.Check(s.status(c, "machines", "0", field), jc.DeepEquals, want)
	}
	_, err = s.server.Model.PrepareInstaller(ctx, "0", statetest.AgentPassword, "nonce")
	c.Check(err, gc.ErrorMatches, ".*it already has an agent")
}

func (s *enrolSuite) TestRefusalsTouchNothing(c *gc.C) {
	s.host.SetFacts(map[string]string{"agent": "jujud-machine-3.service"})
	s.fails(c, 1, "cannot enrol box: it already has a Juju or Grigri agent.*", "add-machine", "ssh:box")
	s.host.SetFacts(map[string]string{"machine": "aarch64"})
	s.fails(c, 1, "cannot enrol box: .*the host is arm64, and the controller has no agent for that.*", "add-machine", "ssh:box")
	s.checkNoRecord(c, "inspect", "inspect")

	s.fails(c, 2, `cannot use "me@" as .*`, "add-machine", "ssh:me@")
	s.fails(c, 2, "cannot use -n .*", "add-machine", "ssh:box", "-n", "2")
	s.fails(c, 2, "cannot use --private-key .*", "add-machine", "--private-key", "key")
	s.fails(c, 2, "cannot give an address .*", "add-machine", "--public-address", "10.0.0.1")
	s.fails(c, 1, "cannot read a public key .*", "add-machine", "ssh:box", "--public-key", filepath.Join(s.host.Dir, "key"))
	s.fails(c, 1, ".*cannot read the private key.*", "add-machine", "ssh:box", "--private-key", filepath.Join(s.host.Dir, "none"))
	s.checkNoRecord(c)
}

func (s *enrolSuite) TestFailedEnrolmentIsUndone(c *gc.C) {
	s.host.OnInstall(func(context.Context, string) (string, int) { return "ERROR cannot join the controller: refused\n", 1 })
	enrolling := s.start("add-machine", "ssh:box")
	s.undertake(c, "0")
	_, stderr := enrolling.exits(c, 1)
	c.Check(stderr, jc.Contains, "ERROR cannot enrol box: cannot join the controller: refused\nThe host must reach the controller's API.")
	s.checkNoRecord(c, "inspect", "claim", "uninstall")
}

func (s *enrolSuite) TestInterruptedEnrolmentIsUndone(c *gc.C) {
	installing := make(chan struct{})
	s.host.OnInstall(func(ctx context.Context, _ string) (string, int) {
		close(installing)
		<-ctx.Done()
		return "", 1
	})
	enrolling := s.start("add-machine", "ssh:box")
	select {
	case <-installing:
	case <-enrolling.code:
		c.Fatal(enrolling.stderr)
	}
	enrolling.interrupt()
	s.undertake(c, "0")
	_, stderr := enrolling.exits(c, 1)
	c.Check(stderr, jc.Contains, "ERROR cannot enrol box: interrupted\n")
	s.checkNoRecord(c, "inspect", "claim", "uninstall")
}

func (s *enrolSuite) TestAddressesWithUserData(c *gc.C) {
	s.run(c, "set-machine-address", "0", "-m", "controller", "--public-address", "127.0.0.77")
	c.Check(s.run(c, "add-machine", "--cloud-init", "--public-address", "web.example.com"), jc.Contains, "127.0.0.77:17070")
	c.Check(s.status(c, "machines", "0", "dns-name"), gc.Equals, "web.example.com")
}
