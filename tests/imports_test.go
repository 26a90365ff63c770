package tests

import (
	"os/exec"
	"regexp"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

const module = "github.com/grigri-dev/grigri/"

type importsSuite struct{}

var _ = gc.Suite(importsSuite{})

// importGraph maps each of our packages to the entries of one of go list's
// fields, less the standard library. Our own packages begin with "./".
func importGraph(c *gc.C, field string) map[string][]string {
	cmd := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "./...")
	cmd.Dir = rig.Checkout()
	out, err := cmd.Output()
	c.Assert(err, jc.ErrorIsNil)
	graph := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "./")) {
		paths := strings.Fields(line)
		graph[paths[0]] = nil
		for _, path := range paths[1:] {
			if host, _, _ := strings.Cut(path, "/"); strings.Contains(host, ".") {
				graph[paths[0]] = append(graph[paths[0]], path)
			}
		}
	}
	return graph
}

// rule forbids packages that match from to use those that match to, unless they match except.
type rule struct{ why, from, to, except string }

func (r rule) check(c *gc.C, graph map[string][]string) {
	matches := func(pattern, path string) bool { return regexp.MustCompile("^(" + pattern + ")$").MatchString(path) }
	covered := false
	for pkg, used := range graph {
		if !matches(r.from, pkg) {
			continue
		}
		covered = true
		for _, path := range used {
			if matches(r.to, path) && !matches(r.except, path) && !matches(r.except, pkg+" "+path) {
				c.Errorf("%s uses %s, but %s", pkg, path, r.why)
			}
		}
	}
	c.Check(covered, jc.IsTrue, gc.Commentf("no package matches %s", r.from))
}

func (importsSuite) TestWhatIsLinked(c *gc.C) {
	const engine = `\./(dependency|names|worker|worker/catacomb|worker/workertest)`
	const controllerOnly = `go\.etcd\.io/.*|\./internal/(store|state|apiserver)(/.*)?`
	graph := importGraph(c, "Deps")
	for _, r := range []rule{
		{why: "hook tools must start quickly", from: `\./cmd/jujuc`, to: `[^.].*`},
		{why: "the client must stay small", from: `\./(cmd/grigri|api)`, to: controllerOnly},
		{why: "the engine stands alone", from: engine, to: `\./.*`, except: engine},
		{why: "workers reach state only through the API", from: `\./(worker/.*|internal/uniter|internal/agents/(common|containers|provisioner|machine|model|unit))`, to: controllerOnly},
	} {
		r.check(c, graph)
	}
}

func (importsSuite) TestOnlyTheStoreImportsEtcd(c *gc.C) {
	rule{why: "only the store may", from: `.*`, to: `go\.etcd\.io/.*`, except: `\./internal/store .*`}.check(c, importGraph(c, "Imports"))
}
