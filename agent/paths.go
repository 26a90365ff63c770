package agent

import (
	"path/filepath"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/names"
)

// Paths says where a machine's agents keep their files.
type Paths struct {
	DataDir         string
	LogDir          string
	MetricsSpoolDir string
}

// PathsUnder returns the usual paths of a machine whose root directory is root.
func PathsUnder(root string) Paths {
	dataDir := filepath.Join(root, "var", "lib", "juju")
	return Paths{
		DataDir:         dataDir,
		LogDir:          filepath.Join(root, "var", "log", "juju"),
		MetricsSpoolDir: filepath.Join(dataDir, "metricspool"),
	}
}

// BaseDir holds the directory of each agent on the machine.
func BaseDir(dataDir string) string { return filepath.Join(dataDir, "agents") }

// Dir is an agent's own directory.
func Dir(dataDir string, tag names.Tag) string { return filepath.Join(BaseDir(dataDir), tag.String()) }

// ConfigPath is an agent's agent.conf.
func ConfigPath(dataDir string, tag names.Tag) string {
	return filepath.Join(Dir(dataDir, tag), "agent.conf")
}

// SharedToolsDir holds the binaries of one version.
func SharedToolsDir(dataDir string, v version.Binary) string {
	return filepath.Join(dataDir, "tools", v.String())
}

// ToolsDir holds the binaries that an agent runs. A machine's is a symbolic
// link to a SharedToolsDir.
func ToolsDir(dataDir string, tag names.Tag) string {
	return filepath.Join(dataDir, "tools", tag.String())
}

// LogPath is an agent's log file.
func LogPath(logDir string, tag names.Tag) string { return filepath.Join(logDir, tag.String()+".log") }

// UninstallMarkerPath is the file whose presence lets a terminating machine
// agent remove itself from the machine.
func UninstallMarkerPath(dataDir string) string { return filepath.Join(dataDir, "uninstall-agent") }
