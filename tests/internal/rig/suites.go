package rig

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	gc "gopkg.in/check.v1"
)

// Suite is the tests of one gocheck suite that -check.f selects.
type Suite struct {
	name  string
	tests []string
}

// Suites lists the registered suites in order of name.
func Suites() []Suite {
	tests := make(map[string][]string)
	for _, test := range gc.ListAll(&gc.RunConf{Filter: flag.Lookup("check.f").Value.String()}) {
		suite, _, _ := strings.Cut(test, ".")
		tests[suite] = append(tests[suite], test)
	}
	var suites []Suite
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		suites = append(suites, Suite{name, tests[name]})
	}
	return suites
}

// RunSuites runs each suite as a subtest, several at once, since they mostly
// wait for other processes. The tests of one suite still take turns.
func RunSuites(t *testing.T, suites []Suite, atOnce int) {
	var running sync.WaitGroup
	turns := make(chan struct{}, atOnce)
	for _, suite := range suites {
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			t.Run(suite.name, suite.run)
		})
	}
	running.Wait()
}

func (s Suite) run(t *testing.T) {
	result := gc.RunAll(&gc.RunConf{
		Filter:  "^(" + strings.Join(s.tests, "|") + ")$",
		Output:  t.Output(),
		Verbose: testing.Verbose(),
		Stream:  flag.Lookup("check.vv").Value.String() == "true",
	})
	if !result.Passed() {
		t.Error(result)
	}
}
