// Package formattest holds samples of all that each release stores, for tests that they still open.
//
// A sample is never edited or deleted. The script take, beside this file, adds a release's.
// Its keys and passwords are of a controller that no longer exists, and its certificates
// will expire, so no test may connect with them.
package formattest

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	jc "github.com/juju/testing/checkers"
	"go.yaml.in/yaml/v3"
	gc "gopkg.in/check.v1"
)

//go:embed all:testdata
var samples embed.FS

// Copies returns a private copy of each release's samples that match a pattern, such as "units/*/agent.conf".
func Copies(c *gc.C, pattern string) []string {
	all, err := fs.Sub(samples, "testdata")
	c.Assert(err, jc.ErrorIsNil)
	dir := c.MkDir()
	c.Assert(os.CopyFS(dir, all), jc.ErrorIsNil)
	paths, err := filepath.Glob(filepath.Join(dir, "*", pattern))
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(paths, gc.Not(gc.HasLen), 0)
	return paths
}

// CheckKept fails unless all that a stored document says is also in what this release wrote
// after reading it. Both are YAML or JSON, and the second may say more.
func CheckKept(c *gc.C, name string, stored, rewritten []byte) {
	var before, after any
	c.Assert(yaml.Unmarshal(stored, &before), jc.ErrorIsNil, gc.Commentf("%s", name))
	c.Assert(yaml.Unmarshal(rewritten, &after), jc.ErrorIsNil, gc.Commentf("%s", name))
	checkKept(c, name, before, after)
}

func checkKept(c *gc.C, path string, before, after any) {
	switch before := before.(type) {
	case map[string]any:
		fields, _ := after.(map[string]any)
		for name, value := range before {
			checkKept(c, path+" "+name, value, fields[name])
		}
	case []any:
		if items, _ := after.([]any); c.Check(items, gc.HasLen, len(before), gc.Commentf("%s", path)) {
			for i := range before {
				checkKept(c, fmt.Sprint(path, " ", i), before[i], items[i])
			}
		}
	default:
		c.Check(after, jc.DeepEquals, before, gc.Commentf("%s", path))
	}
}
