package common

import (
	"os"
	"path/filepath"

	"github.com/grigri-dev/grigri/agent"
)

// HostRoot returns the directory that stands for the machine's "/". That is the
// real one only for an agent that is installed here as a service: one that runs
// from a copied agent.conf must neither edit nor reboot the host it finds itself on.
func HostRoot(config agent.Config) (root string, ok bool) {
	if root := config.Values[agent.RootDir]; root != "" {
		return root, true
	}
	service := config.Values[agent.AgentServiceName]
	if _, err := os.Stat(filepath.Join("/etc/systemd/system", service+".service")); service == "" || err != nil {
		return "", false
	}
	return "/", true
}
