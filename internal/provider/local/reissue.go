package local

import (
	"path/filepath"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/cloud"
)

// AgentDir returns the directory of a machine's agent to the user who owns its controller.
func AgentDir(c cloud.Cloud, modelUUID, machineID string) (string, error) {
	dir, err := ownControllerDir(c)
	if err != nil {
		return "", err
	}
	m := machineIn(filepath.Join(dir, modelUUID), machineID)
	return agent.Dir(m.paths().DataDir, m.tag()), nil
}
