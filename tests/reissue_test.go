package tests

import (
	"context"
	"os"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/reissue"
	"github.com/grigri-dev/grigri/names"
)

func readAgentConfig(c *gc.C, dataDir string, tag names.Tag) agent.Config {
	config, err := agent.Read(agent.ConfigPath(dataDir, tag))
	c.Assert(err, jc.ErrorIsNil)
	return config
}

// forgetPasswords leaves an agent's file and its copy with a password that the controller never had.
func forgetPasswords(c *gc.C, config agent.Config) {
	config.APIPassword, config.OldPassword = strings.Repeat("stale", 8), ""
	c.Assert(config.Write(), jc.ErrorIsNil)
}

func logInAs(config agent.Config) (*api.Conn, error) {
	return api.Open(context.Background(), api.Info{
		Addrs: config.APIAddresses, CACert: config.CACert, ModelTag: config.Model, Tag: config.Tag, Password: config.APIPassword, Nonce: config.Nonce,
	}, api.DialOpts{})
}

func (s *whySuite) TestReissueShutsOutTheOldCredentials(c *gc.C) {
	s.deploy(c, "web", "")
	s.started(c, "web/0")
	_, dataDir := s.agent(c, "0")
	for _, tag := range []names.Tag{names.NewUnitTag("web/0"), names.NewMachineTag("0")} {
		old := readAgentConfig(c, dataDir, tag)
		conn, err := logInAs(old)
		c.Assert(err, jc.ErrorIsNil)
		s.Run(c, "reissue-credentials", tag.Id())
		s.Await(c, "the old connection to end", func() bool { return conn.Err() != nil })
		conn.Close()
		_, err = logInAs(old)
		c.Check(params.ErrCode(err), gc.Equals, params.CodeUnauthorized)
		s.started(c, "web/0")
		c.Check(reissue.Path(old.Dir()), jc.DoesNotExist)
	}
	c.Check(s.Try("reissue-credentials", "7").Stderr, jc.Contains, "machine 7 not found")
}

func (s *whySuite) TestRefusedController(c *gc.C) {
	s.Run(c, "switch", "controller")
	forgetPasswords(c, readAgentConfig(c, s.stopAgent(c, "0"), names.NewMachineTag("0")))
	s.Run(c, "local", "start")
	s.follow(c, s.explains(c, "0", "refused-credentials", "machine 0 cannot log in: the controller refuses its agent's credentials"), "reissue-credentials")
	s.settled(c)

	// The models' workers log in as the controller's agent.
	s.Run(c, "switch", s.model)
	s.Run(c, "add-machine")
	s.agent(c, "0")
}

func (s *whySuite) TestAgentsMendTheirConfiguration(c *gc.C) {
	s.on(c, "web.install", `echo $JUJU_UNIT_NAME >>"$dir/installs"`)
	s.deploy(c, "web", "")
	s.started(c, "web/0")
	save := func(config agent.Config, content string) {
		c.Assert(os.WriteFile(agent.ConfigPath(config.Paths.DataDir, config.Tag), []byte(content), 0o600), jc.ErrorIsNil)
	}
	remove := func(config agent.Config) {
		c.Assert(os.Remove(agent.ConfigPath(config.Paths.DataDir, config.Tag)), jc.ErrorIsNil)
	}
	for about, spoil := range map[string]func(machine, unit agent.Config){
		"one missing, and one empty with a stale copy": func(machine, unit agent.Config) {
			remove(machine)
			forgetPasswords(c, unit)
			save(unit, "")
		},
		"one cut short with a stale copy, and one missing with no copy": func(machine, unit agent.Config) {
			text, err := machine.Render()
			c.Assert(err, jc.ErrorIsNil)
			forgetPasswords(c, machine)
			save(machine, string(text[:len(text)-60]))
			remove(unit)
			c.Assert(os.Remove(agent.ConfigPath(unit.Paths.DataDir, unit.Tag)+".last-good"), jc.ErrorIsNil)
		},
	} {
		c.Log(about)
		dataDir := s.stopAgent(c, "0")
		s.explains(c, "0", "lost-agent", "machine 0 "+lostAgent)
		spoil(readAgentConfig(c, dataDir, names.NewMachineTag("0")), readAgentConfig(c, dataDir, names.NewUnitTag("web/0")))
		s.Run(c, "local", "start")
		c.Check(s.Run(c, "exec", "--unit", "web/0", "--wait", "10m", "echo back"), jc.Contains, "back")
		s.started(c, "web/0")
	}
	c.Check(s.awaitFile(c, "installs"), gc.Equals, "web/0")
}
