package uniter

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/uniter/hooktool"
)

// paths locates the files that the uniter uses.
type paths struct {
	charm, state, progress, download string
	charmFiles, resources            string
	tools, jujuc                     string
}

func newPaths(conf agent.Config) paths {
	dataDir, state := conf.Paths.DataDir, filepath.Join(conf.Dir(), "state")
	return paths{
		charm:      filepath.Join(conf.Dir(), "charm"),
		charmFiles: filepath.Join(state, "charm-files.json"),
		resources:  filepath.Join(conf.Dir(), "resources"),
		state:      state,
		progress:   filepath.Join(state, "progress.json"),
		download:   filepath.Join(state, "download.charm"),
		tools:      agent.ToolsDir(dataDir, conf.Tag),
		jujuc:      filepath.Join(agent.SharedToolsDir(dataDir, version.CurrentBinary()), "jujuc"),
	}
}

// linkTools makes each hook tool a link to this version's jujuc.
func (p paths) linkTools() error {
	if strings.Contains(p.tools, ":") {
		return errors.Errorf("%q has a colon in it, so it cannot be on a hook's PATH", p.tools)
	}
	if _, err := os.Stat(p.jujuc); err != nil {
		return err
	}
	target, err := filepath.Rel(p.tools, p.jujuc)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(p.tools, 0o755); err != nil {
		return err
	}
	for _, name := range hooktool.Names() {
		link := filepath.Join(p.tools, name)
		if current, _ := os.Readlink(link); current == target {
			continue
		}
		if err := os.RemoveAll(link); err != nil {
			return err
		}
		if err := os.Symlink(target, link); err != nil {
			return err
		}
	}
	return nil
}
