package agent_test

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"golang.org/x/text/encoding/unicode"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/names"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct {
	config   agent.Config
	path     string
	warnings int
}

var _ = gc.Suite(&suite{})

func (s *suite) SetUpTest(c *gc.C) {
	s.warnings = 0
	s.config = agent.Config{
		Tag:               names.NewMachineTag("0"),
		Paths:             agent.PathsUnder(c.MkDir() + "/a root: #1"),
		Nonce:             "user-admin:bootstrap",
		Jobs:              []agent.Job{agent.JobManageModel, agent.JobHostUnits},
		UpgradedToVersion: version.MustParse("3.6.14.1"),
		CACert:            "ca\ncert\n",
		Controller:        names.NewControllerTag("11111111-2222-4333-8444-555555555555"),
		Model:             names.NewModelTag("aaaaaaaa-bbbb-4ccc-8ddd-eeeeeeeeeeee"),
		APIAddresses:      []string{"10.0.0.1:17070", "[::1]:17070"},
		OldPassword:       "0012e3",
		Values:            map[string]string{agent.ProviderType: "no"},
		Serving: &agent.ServingInfo{
			APIPort: 17070, StatePort: 37017, Cert: "cert\n", PrivateKey: "key\n", CAPrivateKey: "ca key\n",
			PeerCACert: "peer cert\n", PeerCAKey: "peer key\n", SystemIdentity: "identity\n",
		},
	}
	s.path = agent.ConfigPath(s.config.Paths.DataDir, s.config.Tag)
	c.Assert(s.config.Write(), jc.ErrorIsNil)
}

func (s *suite) open() (agent.Agent, error) {
	return agent.Open(s.config.Paths.DataDir, s.config.Tag, func(string, ...any) { s.warnings++ })
}

func (s *suite) text(c *gc.C) string {
	data, err := os.ReadFile(s.path)
	c.Assert(err, jc.ErrorIsNil)
	return string(data)
}

func (s *suite) save(c *gc.C, text string) {
	c.Assert(os.WriteFile(s.path, []byte(text), 0o600), jc.ErrorIsNil)
}

func (s *suite) TestFileIsPrivateFormat2(c *gc.C) {
	c.Check(s.text(c), jc.HasPrefix, "# format 2.0\ntag: machine-0\n")
	c.Check(s.text(c), jc.Contains, "\nupgradedToVersion: 3.6.14.1\n")
	c.Check(s.text(c), gc.Not(jc.Contains), "apipassword")
	for _, path := range []string{s.path, s.path + ".last-good"} {
		info, err := os.Stat(path)
		c.Assert(err, jc.ErrorIsNil)
		c.Check(info.Mode(), gc.Equals, os.FileMode(0o600))
	}
}

func (s *suite) TestReadsFileAsEditorsSaveIt(c *gc.C) {
	text := s.text(c)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	c.Assert(err, jc.ErrorIsNil)
	for name, variant := range map[string]string{
		"as written":  text,
		"BOM":         "\ufeff" + text,
		"CRLF":        strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":      utf16,
		"annotated":   "\n---\n# café\n" + text,
		"CR":          strings.ReplaceAll(text, "\n", "\r"),
		"unquoted":    strings.ReplaceAll(text, `"`, ""),
		"quoted port": strings.Replace(text, "apiport: 17070", `apiport: "17070"`, 1),
		"newer key":   text + "novelty: 1\n",
	} {
		s.save(c, variant)
		config, err := agent.Read(s.path)
		c.Check(err, jc.ErrorIsNil, gc.Commentf(name))
		c.Check(config, jc.DeepEquals, s.config, gc.Commentf(name))
	}
}

func (s *suite) TestNoTruncatedFileIsValid(c *gc.C) {
	text := strings.TrimSpace(s.text(c))
	for length := range len(text) {
		s.save(c, text[:length])
		_, err := agent.Read(s.path)
		c.Assert(errors.Is(err, errors.NotValid), jc.IsTrue, gc.Commentf("%q", text[:length]))
	}
}

func (s *suite) TestValidateNamesTheKey(c *gc.C) {
	for want, spoil := range map[string]func(*agent.Config){
		`tag is missing`:                 func(c *agent.Config) { c.Tag = nil },
		`tag "user-bob" is neither.*`:    func(c *agent.Config) { c.Tag = names.NewUserTag("bob") },
		`tag: .* not a valid machine.*`:  func(c *agent.Config) { c.Tag = names.NewMachineTag("../x") },
		`datadir "here" is not an abs.*`: func(c *agent.Config) { c.Paths.DataDir = "here" },
		`logdir "" is not an abs.*`:      func(c *agent.Config) { c.Paths.LogDir = "" },
		`upgradedToVersion is missing`:   func(c *agent.Config) { c.UpgradedToVersion = version.Number{} },
		`cacert is missing`:              func(c *agent.Config) { c.CACert = "" },
		`controller is missing.*`:        func(c *agent.Config) { c.Controller = names.ControllerTag{} },
		`model is missing.*`:             func(c *agent.Config) { c.Model = names.ModelTag{} },
		`apipassword and oldpassword.*`:  func(c *agent.Config) { c.OldPassword = "" },
		`apiaddresses is missing`:        func(c *agent.Config) { c.APIAddresses = nil },
		`apiaddresses has "host".*`:      func(c *agent.Config) { c.APIAddresses = []string{"host"} },
		`apiaddresses has "h:70000".*`:   func(c *agent.Config) { c.APIAddresses = []string{"h:70000"} },
		`jobs has "JobNap".*`:            func(c *agent.Config) { c.Jobs = []agent.Job{"JobNap"} },
		`controllercert is missing`:      func(c *agent.Config) { c.Serving.Cert = "" },
		`stateport 0 is not a port.*`:    func(c *agent.Config) { c.Serving.StatePort = 0 },
	} {
		config := s.config.Clone()
		spoil(&config)
		c.Check(config.Validate(), gc.ErrorMatches, want)
		c.Check(errors.Is(config.Write(), errors.NotValid), jc.IsTrue)
	}
}

func (s *suite) TestChangesAreSignalledAndSurviveARestart(c *gc.C) {
	a, err := s.open()
	c.Assert(err, jc.ErrorIsNil)
	changed := a.Changed()
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			c.Check(a.ChangeConfig(func(config *agent.Config) error {
				config.Values[strconv.Itoa(i)] = "set"
				return nil
			}), jc.ErrorIsNil)
		})
	}
	<-changed
	writers.Wait()

	again, err := s.open()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(again.CurrentConfig().Values, gc.HasLen, 9)
	c.Check(s.warnings, gc.Equals, 0)
}

func (s *suite) TestRefusedOrEmptyChangeChangesNothing(c *gc.C) {
	a, before := agent.New(s.config), s.text(c)
	changed := a.Changed()
	c.Check(a.ChangeConfig(func(*agent.Config) error { return nil }), jc.ErrorIsNil)
	c.Check(a.ChangeConfig(func(config *agent.Config) error {
		config.Values["half"], config.Serving.APIPort = "done", 1
		return errors.New("second thoughts")
	}), gc.ErrorMatches, "second thoughts")
	c.Check(errors.Is(a.ChangeConfig(func(config *agent.Config) error {
		config.APIAddresses = nil
		return nil
	}), errors.NotValid), jc.IsTrue)
	c.Check(errors.Is(a.ChangeConfig(func(config *agent.Config) error {
		config.Tag = names.NewMachineTag("1")
		return nil
	}), errors.NotValid), jc.IsTrue)

	c.Check(a.CurrentConfig(), jc.DeepEquals, s.config)
	c.Check(s.text(c), gc.Equals, before)
	select {
	case <-changed:
		c.Error("a change was signalled")
	default:
	}
}

func (s *suite) TestOpenRestoresTheLastGoodFile(c *gc.C) {
	s.save(c, strings.Replace(s.text(c), "10.0.0.1", "10.0.0.2", 1))
	_, err := s.open()
	c.Assert(err, jc.ErrorIsNil)

	s.save(c, "\x00\x00\x00")
	a, err := s.open()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(a.CurrentConfig().APIAddresses[0], gc.Equals, "10.0.0.2:17070")
	c.Check(s.text(c), jc.Contains, "10.0.0.2")
	c.Check(s.path+".damaged", jc.IsNonEmptyFile)
	c.Check(s.warnings, gc.Equals, 1)
}

func (s *suite) TestOpenClearsAnInterruptedWrite(c *gc.C) {
	pending, err := renameio.NewPendingFile(s.path, renameio.WithTempDir(s.config.Dir()))
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(pending.Close(), jc.ErrorIsNil)
	_, err = s.open()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(pending.Name(), jc.DoesNotExist)
}

func (s *suite) TestOpenReportsDamageWithoutAGoodFile(c *gc.C) {
	s.save(c, strings.Replace(s.text(c), "apiport: 17070", "apiport: many", 1))
	c.Assert(os.Remove(s.path+".last-good"), jc.ErrorIsNil)
	_, err := s.open()
	c.Check(err, gc.ErrorMatches, `.*agent.conf.*\d+.*many.*`)
}

func (s *suite) TestOpenLeavesAnotherFormatAlone(c *gc.C) {
	s.save(c, "# format 3.0\nwho: me\n")
	_, err := s.open()
	c.Check(err, gc.ErrorMatches, `cannot read .*: it has format "3.0", and this release knows only 2.0`)
	c.Check(s.text(c), gc.Equals, "# format 3.0\nwho: me\n")
}

func (s *suite) TestOpenRefusesAMisplacedFile(c *gc.C) {
	text := s.text(c)
	s.save(c, strings.Replace(text, "machine-0", "machine-1", 1))
	_, err := s.open()
	c.Check(err, gc.ErrorMatches, ".*it belongs to machine-1, not machine-0")

	s.save(c, text)
	moved := c.MkDir() + "/moved"
	c.Assert(os.Rename(s.config.Paths.DataDir, moved), jc.ErrorIsNil)
	_, err = agent.Open(moved, s.config.Tag, c.Errorf)
	c.Check(err, gc.ErrorMatches, "(?s).*its datadir is .*correct the paths.*")
}

func (s *suite) TestOnlyAMachineCanUninstall(c *gc.C) {
	machine := agent.New(s.config)
	s.config.Tag = names.NewUnitTag("db/0")
	unit := agent.New(s.config)

	c.Assert(agent.SetCanUninstall(unit), jc.ErrorIsNil)
	c.Check(agent.CanUninstall(machine), jc.IsFalse)
	c.Assert(agent.SetCanUninstall(machine), jc.ErrorIsNil)
	c.Check(agent.CanUninstall(machine), jc.IsTrue)
	c.Check(agent.CanUninstall(unit), jc.IsFalse)
}
