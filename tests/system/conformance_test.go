//go:build system

package system

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/bootstrap"
	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/provider/local"
	"github.com/grigri-dev/grigri/internal/provider/lxd"
	"github.com/grigri-dev/grigri/internal/provider/providertest"
)

// conformanceSuite holds every provider to the same promises.
type conformanceSuite struct{ hostSuite }

var _ = gc.Suite(&conformanceSuite{})

func (s *conformanceSuite) args(cloudName string) bootstrap.Args {
	defaults := make(map[string]string)
	for _, word := range offline {
		if key, value, ok := strings.Cut(word, "="); ok {
			defaults[key] = value
		}
	}
	return bootstrap.Args{CloudName: cloudName, ControllerName: "conformance", DataDir: s.Data, BinDir: s.Bin, ModelDefaults: defaults}
}

func (s *conformanceSuite) TestLocal(c *gc.C) {
	providertest.Run(c, providertest.Target{
		Provider: local.Provider{},
		Args:     s.args("local"),
		Footprint: func() (found []string) {
			// It goes as deep as the machines' roots, and names the running supervisors.
			err := fs.WalkDir(os.DirFS(s.Data), ".", func(path string, entry fs.DirEntry, err error) error {
				if err != nil {
					return err
				} else if entry.IsDir() {
					found = append(found, path)
				}
				if entry.IsDir() && strings.Count(path, "/") == 3 {
					return filepath.SkipDir
				}
				return nil
			})
			c.Assert(err, jc.ErrorIsNil)
			for _, process := range s.Processes() {
				if len(process.Args) > 1 && process.Args[1] == "supervise" {
					found = append(found, strings.Join(process.Args, " "))
				}
			}
			return found
		},
	})
}

func (s *conformanceSuite) TestLXD(c *gc.C) {
	socket, err := lxdclient.FindSocket(os.Getenv)
	c.Assert(err, jc.ErrorIsNil)
	providertest.Run(c, providertest.Target{
		Provider:  lxd.Provider{Socket: socket},
		Args:      s.args("localhost"),
		Footprint: func() []string { return lxdFootprint(c) },
	})
}

// lxdFootprint describes everything in the daemon, its settings included.
func lxdFootprint(c *gc.C) []string {
	return []string{
		lxc(c, "list", "--format", "csv", "--columns", "n,volatile.uuid"),
		lxc(c, "config", "show"),
		lxc(c, "profile", "show", "default"),
		lxc(c, "query", "/1.0/profiles"),
		lxc(c, "query", "/1.0/certificates"),
		lxc(c, "query", "/1.0/images"),
		lxc(c, "query", "/1.0/storage-pools/default/volumes"),
	}
}
