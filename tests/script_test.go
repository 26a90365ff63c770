package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// runScripts runs testdata/script against one controller. Each script has a model named after it.
func runScripts(t *testing.T) {
	operator := rig.Operator{Bin: bin, Data: t.TempDir()}
	t.Cleanup(func() { killAll(operator) })
	if result := operator.Try("bootstrap", "local", "scripts", "--model-default", "allow-unconfined=true"); result.Code != 0 {
		t.Fatal(result)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"await": await},
		Setup: func(env *testscript.Env) error {
			model := strings.TrimPrefix(filepath.Base(env.WorkDir), "script-")
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("JUJU_DATA", operator.Data)
			env.Setenv("JUJU_MODEL", model)
			env.Setenv("EXAMPLES", rig.Checkout("examples"))
			env.Setenv("PROBE", rig.Checkout("tests/testdata/probe"))
			if result := operator.Try("add-model", "--no-switch", model); result.Code != 0 {
				return errors.New(result.String())
			}
			return nil
		},
	})
}

// await PATTERN COMMAND... repeats a command until its output matches; with "!", until it no longer does.
func await(ts *testscript.TestScript, negated bool, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	if !rig.Poll(100*time.Millisecond, func() bool {
		return ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) != negated
	}) {
		ts.Fatalf("gave up waiting")
	}
}
