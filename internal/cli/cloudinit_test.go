package cli

import (
	"context"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/state"
)

type cloudInitSuite struct{ withController }

var _ = gc.Suite(&cloudInitSuite{})

func (s *cloudInitSuite) addAgents(c *gc.C) {
	for _, arch := range []string{"amd64", "arm64"} {
		archive := tools.Tools{Version: version.Binary{Number: version.Current(), Release: "ubuntu", Arch: arch}, SHA256: "hash-of-" + arch}
		c.Assert(s.server.State.AddAgentBinary(context.Background(), archive), jc.ErrorIsNil)
	}
}

func (s *cloudInitSuite) TestPrintsOnlyUserDataAndTheSameEachTime(c *gc.C) {
	s.addAgents(c)
	args := []string{"add-machine", "--cloud-init", "--name", "web-1", "--base", "debian@12"}
	first, told := s.start(args...).exits(c, 0)
	c.Check(told, gc.Matches, "created machine 0\nOne host can join as machine 0 with this user-data, until .*Z.\n")
	c.Check(first, gc.Matches, `(?s)#cloud-config\n.*series='debian@12'.*hash-of-amd64.*hash-of-arm64.*`)
	c.Check(first, gc.Not(jc.Contains), "PRIVATE KEY")

	s.run(c, "model-config", "cloudinit-userdata=packages: [jq]")
	again, _ := s.start(args...).exits(c, 0)
	c.Check(again, gc.Equals, first)
	reissued, _ := s.start(append(args, "--reissue")...).exits(c, 0)
	c.Check(reissued, jc.Contains, "packages: [jq]")
	c.Check(s.status(c, "machines"), gc.HasLen, 1)
}

func (s *cloudInitSuite) TestRefusalsAddNoMachine(c *gc.C) {
	s.fails(c, 1, "(?s).*no other host can join a controller on the cloud local\n.*", "add-machine", "--cloud-init")
	s.addAgents(c)
	for args, want := range map[string]string{
		"--name a":                          "without --cloud-init",
		"--cloud-init -n 2":                 "each host needs user-data of its own",
		"--cloud-init --name=":              "--name cannot be empty",
		"--cloud-init --expires 0s":         "--expires needs a time",
		"--cloud-init lxd:0":                "cannot use a placement directive",
		"--cloud-init --reissue":            "either --name or a machine's id",
		"--cloud-init --reissue --name a 0": "either --name or a machine's id",
	} {
		s.fails(c, 2, "(?s).*"+want+".*", append([]string{"add-machine"}, strings.Fields(args)...)...)
	}
	s.fails(c, 1, `(?s).*cannot install an agent on "centos@7".*`, "add-machine", "--cloud-init", "--base", "centos@7")
	s.run(c, "model-config", "cloudinit-userdata=final_message: "+strings.Repeat("x", 16<<10))
	s.fails(c, 1, "(?s).*the limit is 16384, as on EC2\nShorten cloudinit-userdata.*", "add-machine", "--cloud-init")
	c.Check(s.status(c, "machines"), gc.HasLen, 0)
}

func (s *cloudInitSuite) TestRetryProvisioning(c *gc.C) {
	s.addAgents(c)
	s.start("add-machine", "--cloud-init").exits(c, 0)
	s.fails(c, 2, "(?s).*no machine specified.*", "retry-provisioning")
	s.fails(c, 1, "(?s).*machine 0: it has not failed: waiting for a host.*", "retry-provisioning", "0")
	s.fails(c, 1, "(?s).*machine 9 not found.*", "retry-provisioning", "9")

	report := state.BootReport{Host: "a", Hostname: "a", Step: "download the agent", Failure: "disk full"}
	c.Assert(s.server.Model.ReportBoot(context.Background(), "0", report), jc.ErrorIsNil)
	c.Check(s.run(c, "status"), gc.Matches, "(?s).*\n0 +pending .*cannot download the agent: disk full\n.*")
	s.run(c, "retry-provisioning", "--all")
	c.Check(s.status(c, "machines", "0", "machine-status", "current"), gc.Equals, "pending")
}
