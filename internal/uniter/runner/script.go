package runner

import (
	"cmp"
	"os"
	"os/exec"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// SystemPath is the agent's PATH, or the usual one if it has none.
func SystemPath() string { return cmp.Or(os.Getenv("PATH"), defaultPath) }

// shell returns the program that runs operators' commands. Those written for Juju expect bash.
func shell() string {
	if bash, err := exec.LookPath("bash"); err == nil {
		return bash
	}
	return "/bin/sh"
}

func (p Process) command() (*exec.Cmd, error) {
	if p.Shell != nil {
		return exec.Command(shell(), p.Shell...), nil
	}
	entryPoint, err := p.entryPoint()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(entryPoint)
	cmd.Env = []string{"JUJU_DISPATCH_PATH=" + p.DispatchPath}
	return cmd, nil
}
