package agents_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/agents/common"
)

func Test(t *testing.T) { gc.TestingT(t) }

const checkout = "../.."

type suite struct{}

var _ = gc.Suite(suite{})

// graph has each manifold's inputs, in order of name.
type graph map[string][]string

func (s set) graph() graph {
	g := graph{}
	for name, manifold := range s.manifolds(common.Env{Agent: agent.New(agent.Config{}), Clock: clock.WallClock, Logs: common.NewLogs(io.Discard)}) {
		g[name] = slices.Sorted(slices.Values(manifold.Inputs))
	}
	return g
}

func (suite) TestEveryManifoldHasOneEntry(c *gc.C) {
	for _, s := range catalogue() {
		unlisted := s.graph()
		for _, e := range s.entries {
			if _, ok := unlisted[e.name]; !ok {
				c.Errorf("the %s set has no %s, or it has two entries", s.name, e.name)
			}
			delete(unlisted, e.name)
		}
		c.Check(slices.Sorted(maps.Keys(unlisted)), gc.HasLen, 0, gc.Commentf("add each to the %s set in catalogue_test.go, with a test of its effect", s.name))
	}
}

// testsIn returns the tests of a directory, under any build tag, as "SUITE.TEST".
func testsIn(c *gc.C, dir string) (tests []string) {
	files, err := filepath.Glob(filepath.Join(checkout, dir, "*_test.go"))
	c.Assert(err, jc.ErrorIsNil)
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		c.Assert(err, jc.ErrorIsNil)
		for _, declared := range file.Decls {
			if method, ok := declared.(*ast.FuncDecl); ok && method.Recv != nil && strings.HasPrefix(method.Name.Name, "Test") {
				tests = append(tests, strings.TrimPrefix(types.ExprString(method.Recv.List[0].Type), "*")+"."+method.Name.Name)
			}
		}
	}
	return tests
}

func (suite) TestEveryProofExists(c *gc.C) {
	tests := map[string][]string{}
	for _, s := range catalogue() {
		for _, e := range s.entries {
			lacking := gc.Commentf("the %s set's %s is to be proved by %q", s.name, e.name, e.proof)
			if strings.HasSuffix(e.proof, ".txtar") {
				c.Check(filepath.Join(checkout, e.proof), jc.IsNonEmptyFile, lacking)
				continue
			}
			dir, test, _ := strings.Cut(e.proof, " ")
			if tests[dir] == nil {
				tests[dir] = testsIn(c, dir)
			}
			c.Check(slices.Contains(tests[dir], test), jc.IsTrue, lacking)
		}
	}
}

func (suite) TestEveryWorkerStopsForAMigrationOrHasAReason(c *gc.C) {
	for _, s := range catalogue() {
		var running []string
		for name, inputs := range s.graph() {
			if s.migrates && !slices.Contains(inputs, common.MigrationFlagName) {
				running = append(running, name)
			}
		}
		c.Check(running, jc.SameContents, slices.Collect(maps.Keys(s.outlasting)),
			gc.Commentf("wrap the %s set's worker in ifNotMigrating, or say why not in catalogue_test.go", s.name))
	}
}
