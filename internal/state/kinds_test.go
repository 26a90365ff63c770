package state

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

type kindsSuite struct{}

var _ = gc.Suite(kindsSuite{})

// controllerKinds says what a migration does with each kind of record that lies outside a model's root.
var controllerKinds = map[string]string{
	"models":            "is in the Manifest",
	"cloud-credentials": "is in the Manifest, if the model names it",
	"agent-binaries":    "is in the Manifest, for the model's version",
	"tombstones":        "is exported",
	"jobs":              "must be finished first",

	"admissions":        "stays",
	"api-addresses":     "stays",
	"arrivals":          "stays",
	"available-version": "stays",
	"clouds":            "stays",
	"controller":        "stays",
	"controller-config": "stays",
	"migrations":        "stays",
	"model-defaults":    "stays",
	"restore":           "stays",
	"user-hashes":       "stays",
	"user-invitations":  "stays",
	"user-logins":       "stays",
	"users":             "stays",
}

// kindsInSource finds the kinds of record by the way that their keys are made:
// root() + "kind/" within a model, and elsewhere a constant that ends in Key or Prefix.
func kindsInSource(c *gc.C) (inModel, outside []string) {
	kindOf := func(expr ast.Expr) string {
		literal, ok := expr.(*ast.BasicLit)
		if !ok || literal.Kind != token.STRING {
			return ""
		}
		kind, _, _ := strings.Cut(strings.Trim(literal.Value, "\"`"), "/")
		return kind
	}
	files, err := filepath.Glob("*.go")
	c.Assert(err, jc.ErrorIsNil)
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") || name == "export.go" }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		c.Assert(err, jc.ErrorIsNil)
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.BinaryExpr:
				if call, ok := node.X.(*ast.CallExpr); ok {
					if method, ok := call.Fun.(*ast.SelectorExpr); ok && method.Sel.Name == "root" {
						inModel = append(inModel, cmp.Or(kindOf(node.Y), "one that "+name+" does not spell out"))
					}
				}
			case *ast.ValueSpec:
				for i, value := range node.Values {
					id := node.Names[i]
					if kindOf(value) != "" && !id.IsExported() && (strings.HasSuffix(id.Name, "Key") || strings.HasSuffix(id.Name, "Prefix")) {
						outside = append(outside, kindOf(value))
					}
				}
			}
		}
	}
	return inModel, outside
}

func (kindsSuite) TestEveryKindOfRecordHasAFateInAMigration(c *gc.C) {
	inModel, outside := kindsInSource(c)
	for _, kind := range inModel {
		c.Check(modelKinds()[kind], gc.Not(gc.Equals), fate(0), gc.Commentf("add %q to modelKinds, as carried or left", kind))
	}
	for _, kind := range outside {
		c.Check(controllerKinds[kind], gc.Not(gc.Equals), "", gc.Commentf("add %q to controllerKinds", kind))
	}
	for kind := range modelKinds() {
		c.Check(slices.Contains(inModel, kind), jc.IsTrue, gc.Commentf("no key is of the kind %q", kind))
	}
	for kind := range controllerKinds {
		c.Check(slices.Contains(outside, kind), jc.IsTrue, gc.Commentf("no key is of the kind %q", kind))
	}
}
