package instancecfg

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode"

	"github.com/juju/errors"
)

// Service is the systemd service that runs a machine's agent.
type Service struct {
	// Name is such as "jujud-machine-0.service".
	Name string
	// Unit is the content of the unit file.
	Unit string
}

var serviceNamePattern = regexp.MustCompile(`^\w[\w.:-]{0,200}$`)

// The agent exits with 0 only when it is to stay stopped. With KillMode=process,
// the workloads that hooks started outlive a restart of the agent.
const unitFormat = `[Unit]
Description=juju agent for %[1]s
After=syslog.target network.target systemd-user-sessions.service
StartLimitIntervalSec=0

[Service]
ExecStart="%[2]s/jujud" machine --data-dir "%[3]s" --machine-id %[4]s
Restart=on-failure
RestartSec=1
KillMode=process
TimeoutSec=300
LimitNOFILE=20000

[Install]
WantedBy=multi-user.target
`

// InitService returns the service of the machine's agent.
func (cfg *InstanceConfig) InitService() (Service, error) {
	if !serviceNamePattern.MatchString(cfg.MachineAgentServiceName) {
		return Service{}, errors.NewNotValid(nil, fmt.Sprintf("systemd cannot name a service %q", cfg.MachineAgentServiceName))
	}
	unusable := func(r rune) bool { return unicode.IsControl(r) || strings.ContainsRune(`"'\$`, r) }
	if !path.IsAbs(cfg.DataDir) || strings.ContainsFunc(cfg.ToolsDir(), unusable) {
		return Service{}, errors.NewNotValid(nil, fmt.Sprintf("systemd cannot run a program in %q", cfg.ToolsDir()))
	}
	escape := strings.NewReplacer("%", "%%").Replace
	return Service{
		Name: cfg.MachineAgentServiceName + ".service",
		Unit: fmt.Sprintf(unitFormat, cfg.tag(), escape(cfg.ToolsDir()), escape(cfg.DataDir), cfg.MachineId),
	}, nil
}
