package jujud

import (
	"os"
	"os/exec"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/cloudconfig"
	"github.com/grigri-dev/grigri/internal/agents/common"
)

// uninstall removes a dead machine's agents and, on a host that user-data set
// up, everything else that it installed.
func uninstall(config agent.Config) error {
	// With no agent.conf left, an uninstall that is cut short cannot bring the agent back.
	if err := common.RemoveTree(agent.BaseDir(config.Paths.DataDir)); err != nil {
		return errors.Annotate(err, "cannot remove the machine's agents")
	}
	if root, _ := common.HostRoot(config); root != "/" {
		// The rest is its provider's to delete, and any uninstaller here is another agent's.
		return nil
	}
	script := exec.Command("/bin/sh", cloudconfig.UninstallPath, "--from-agent")
	script.Dir, script.Stderr = "/", os.Stderr
	return errors.Annotatef(script.Run(), "cannot finish running %s", cloudconfig.UninstallPath)
}
