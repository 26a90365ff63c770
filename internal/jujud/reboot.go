package jujud

import (
	"cmp"
	"context"
	"os/exec"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/provider/local"
)

const rebootTimeout = time.Minute

// reboot asks the machine's init to restart it, and returns once that is under way.
func reboot(config agent.Config) error {
	root, ok := common.HostRoot(config)
	if !ok {
		return errors.New("the agent is not installed as a service of this host")
	}
	if config.Values[agent.RootDir] != "" {
		return local.Reboot(root)
	}
	ctx, cancel := context.WithTimeout(context.Background(), rebootTimeout)
	defer cancel()
	if output, err := exec.CommandContext(ctx, "systemctl", "reboot").CombinedOutput(); err != nil {
		return errors.Errorf("systemctl: %s", cmp.Or(strings.TrimSpace(string(output)), err.Error()))
	}
	return nil
}
