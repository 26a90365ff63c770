package cli

import (
	"os"
	"regexp"
	"strings"

	jc "github.com/juju/testing/checkers"
	"github.com/spf13/cobra"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/version"
)

// usageSuite has no controller.
type usageSuite struct{ user }

var _ = gc.Suite(&usageSuite{})

func (s *usageSuite) TestEveryCommandHasExamplesThatParse(c *gc.C) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		c.Check(cmd.Short, gc.Not(gc.Equals), "")
		c.Check(cmd.Example, jc.Contains, cmd.CommandPath())
		for line := range strings.Lines(cmd.Example) {
			checkParses(c, regexp.MustCompile(`'[^']*'|\S+`).FindAllString(line, -1)[1:])
		}
		for _, child := range cmd.Commands() {
			if !child.Hidden {
				check(child)
			}
		}
	}
	check((&invocation{}).rootCommand())
}

func checkParses(c *gc.C, words []string) {
	found, args, err := (&invocation{}).rootCommand().Find(words)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(found.ParseFlags(args), jc.ErrorIsNil, gc.Commentf("%q", words))
	c.Check(found.ValidateArgs(found.Flags().Args()), jc.ErrorIsNil, gc.Commentf("%q", words))
}

func (s *usageSuite) TestHelp(c *gc.C) {
	c.Check(s.run(c), jc.Contains, "bootstrap ")
	c.Check(s.run(c, "help", "relate"), jc.Contains, "grigri integrate web db")
	c.Check(s.run(c, "deploy", "--help"), jc.Contains, "--num-units")
}

func (s *usageSuite) TestVersion(c *gc.C) {
	want := version.CurrentBinary().String()
	c.Check(s.run(c, "version"), gc.Equals, want+"\n")
	c.Check(s.run(c, "--version"), gc.Equals, want+"\n")
	c.Check(s.run(c, "version", "--format", "json"), gc.Equals, `"`+want+"\"\n")
	c.Check(at(c, s.run(c, "version", "--format", "json", "--all"), "version"), gc.Equals, want)
}

func (s *usageSuite) TestBadArgumentsExitWithTwo(c *gc.C) {
	for line, message := range map[string]string{
		"stauts":                          `unknown command "stauts"`,
		"status --colour":                 "unknown flag: --colour",
		"status --format xml":             "want one of tabular, json, yaml, line, oneline, short, summary",
		"version extra":                   `unrecognized args: ["extra"]`,
		"bootstrap":                       "no cloud specified",
		"bootstrap local ../up":           `cannot name a controller "../up"`,
		"bootstrap local --constraints x": `"x"`,
		"add-model Big":                   `"Big" is not a valid name`,
		"destroy-model dev:":              "no model specified",
		"deploy":                          "no charm specified",
		"deploy ./web Web":                `invalid application name "Web"`,
		"deploy ./web -n 0":               "1 or more",
		"deploy ./web --to 0,1":           `add "-n 2"`,
		"deploy ./web --storage a=1X":     `"1X" is not a pool, a count or a size`,
		"config web a b":                  "ask for one key alone",
		"config web a=1 b":                `expected "key=value", got "b"`,
		"config web a=1 a=2":              `key "a" specified more than once`,
		"config web a=1 --reset a":        `cannot set and reset key "a"`,
		"config web a=\xff":               "not UTF-8",
		"remove-unit web":                 `invalid unit name "web"`,
		"remove-unit web/0 --no-wait":     "--no-wait without --force",
		"remove-machine one":              `invalid machine name "one"`,
		"remove-relation web":             "two applications",
		"integrate web":                   "no second application specified",
		"resolved":                        "no unit specified",
		"resolved --all web/0":            "cannot use --all",
		"refresh web --rollback --path .": "cannot use --path with --rollback",
		"refresh web --path . --switch .": "cannot use --path with --switch",
		"attach-resource web site":        "want NAME=FILE",
		"metrics web 0":                   "not the name of an application or a unit",
		"metrics web --all":               "either --all or names",
		"set-meter-status 0 RED":          "not the name of an application or a unit",
		"engine web":                      "a unit such as web/0",
		"debug-log --tail --no-tail":      "not valid",
		"debug-log --level LOUD":          "WARNING",
		"add-secret login hunter2":        "want key=VALUE",
		"update-secret login X=1":         "key not valid",
		"secrets --owner Web":             `invalid owner "Web"`,
		"login -u b!":                     "not a valid user name",
		"show-status-log 0 --type agent":  "want one of unit, juju-unit",
		"local":                           "want stop or start",
		"local pause":                     `unknown command "pause"`,
	} {
		s.fails(c, exitUsage, ".*"+regexp.QuoteMeta(message)+`.*See "grigri.*--help"\.`, strings.Fields(line)...)
	}
	s.fails(c, exitUsage, "no controller specified.*", "kill-controller", "", "--no-prompt")
}

func (s *usageSuite) TestNoControllerYet(c *gc.C) {
	for _, command := range []string{"status", "switch", "add-model dev", "local start"} {
		s.fails(c, exitFailure, "no controllers registered\n.*grigri bootstrap local NAME.*", strings.Fields(command)...)
	}
	s.fails(c, exitFailure, `.*nimbus.*`, "bootstrap", "nimbus", "dev")
	entries, err := os.ReadDir(s.env["JUJU_DATA"])
	c.Check(err, jc.ErrorIsNil)
	c.Check(entries, gc.HasLen, 0)
}

func (s *usageSuite) TestWhatIsNotACharm(c *gc.C) {
	s.fails(c, exitUsage, `cannot use --channel or --revision with a charm on disk.*`, "deploy", "./web", "--channel", "edge")
	s.fails(c, exitFailure, `cannot deploy "terminal": it is ambiguous.*\./terminal.*`, "deploy", "terminal")
	s.fails(c, exitFailure, `cannot deploy "./missing": no charm.*`, "deploy", "./missing")
	s.fails(c, exitFailure, `.*metadata.yaml.*`, "deploy", c.MkDir())
}

func (s *usageSuite) TestAControllerOfJujusIsLeftAlone(c *gc.C) {
	writeFile(c, s.env["JUJU_DATA"], "controllers.yaml", "controllers: {prod: {uuid: u, cloud: local, type: local}}\ncurrent-controller: prod\n")
	s.fails(c, exitFailure, ".*Grigri did not bootstrap it.*", "destroy-controller", "prod", "--no-prompt")
	s.fails(c, exitFailure, ".*Grigri did not bootstrap it.*", "kill-controller", "prod", "--no-prompt")
	s.fails(c, exitFailure, ".*Grigri did not bootstrap it.*", "upgrade-controller", "-c", "prod")
	s.fails(c, exitFailure, ".*Grigri did not bootstrap it.*", "upgrade-model", "-m", "prod:admin/default")
	s.fails(c, exitFailure, ".*not on Grigri's local cloud", "local", "stop")
	s.fails(c, exitFailure, `controller "prod" already exists.*`, "bootstrap", "local", "prod")
	c.Check(s.run(c, "switch"), gc.Equals, "prod\n")
}
