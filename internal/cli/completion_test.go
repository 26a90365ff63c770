package cli

import (
	"context"
	"strings"
	"time"

	"github.com/juju/clock/testclock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/state/statetest"
)

// offered returns what a shell is given for the end of line, and then its directive.
func (u *user) offered(c *gc.C, line string) string {
	var stdout, stderr strings.Builder
	ctx, cancel := context.WithTimeout(context.Background(), longWait)
	defer cancel()
	c.Check(Main(ctx, Process{
		Args: strings.Split("__completeNoDesc "+line, " "), Getenv: func(key string) string { return u.env[key] },
		// The clock stands still, so that a slow controller is waited for.
		Stdin: strings.NewReader(""), Stdout: &stdout, Stderr: &stderr, Clock: testclock.NewClock(time.Now()),
	}), gc.Equals, 0)
	return strings.Join(strings.Fields(stdout.String()), " ")
}

// The directives that end a completion.
const (
	andFiles = ":0"
	noFiles  = ":4"
)

func (s *applicationSuite) TestCompletion(c *gc.C) {
	statetest.Deploy(c, s.server.Model, webCharm(), 2)
	statetest.Deploy(c, s.server.Model, dbCharm(), 1)
	for line, want := range map[string]string{
		"show-unit ":                     "db/0 web/0 web/1 " + noFiles,
		"remove-unit db/0 w":             "web/0 web/1 " + noFiles,
		"relate web ":                    "db web " + noFiles,
		"ssh ":                           "0 1 2 db/0 web/0 web/1 " + noFiles,
		"exec --unit d":                  "db/0 " + noFiles,
		"add-unit web --to ":             "0 1 2 " + noFiles,
		"config -m controller ":          noFiles,
		"config -m missing ":             noFiles,
		"status -m ":                     "controller default test:controller test:default " + noFiles,
		"status --format s":              "short summary " + noFiles,
		"destroy-model d":                "default " + noFiles,
		"kill-controller ":               "test " + noFiles,
		"local stop ":                    "test " + noFiles,
		"deploy ./web ":                  andFiles,
		"attach-resource web ":           andFiles,
		"run web/0 backup --params ./pa": andFiles,
	} {
		c.Check(s.offered(c, line), gc.Equals, want, gc.Commentf("%q", line))
	}
}

func (s *usageSuite) TestCompletionWithNoController(c *gc.C) {
	c.Check(s.offered(c, "show-unit "), gc.Equals, noFiles)
	c.Check(s.offered(c, "find"), gc.Equals, "find "+noFiles)
	for _, shell := range []string{"bash", "zsh", "fish"} {
		c.Check(s.run(c, "completion", shell), jc.Contains, "__complete")
	}
}
