package machine

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"
	"mvdan.cc/sh/v3/syntax"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/atomicfile"
)

// installJujuExec makes /usr/bin/juju-exec lead to this machine's "jujud exec". It is a
// link into the data directory, which is how uninstalling knows it for ours.
func installJujuExec(conf agent.Config) error {
	root, ok := common.HostRoot(conf)
	if !ok {
		return nil
	}
	dataDir, err := syntax.Quote(conf.Paths.DataDir, syntax.LangPOSIX)
	if err != nil {
		return errors.Trace(err)
	}
	script, bin := filepath.Join(conf.Paths.DataDir, "juju-exec"), filepath.Join(root, "usr", "bin")
	content := fmt.Sprintf("#!/bin/sh\ndata=%s\nexec \"%s/jujud\" exec --data-dir \"$data\" \"$@\"\n", dataDir, agent.ToolsDir("$data", conf.Tag))
	if err := atomicfile.Write(script, []byte(content), 0o755); err != nil {
		return errors.Trace(err)
	}
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(renameio.Symlink(script, filepath.Join(bin, "juju-exec")))
}
