package rig

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Process is a running process.
type Process struct {
	PID  int
	Args []string
}

// Processes lists those whose program or working directory lies under Data:
// the supervisors, agents, hooks and workloads of this operator's local machines.
func (o Operator) Processes() []Process {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	var found []Process
	for _, dir := range dirs {
		program, _ := os.Readlink(dir + "/exe")
		cwd, _ := os.Readlink(dir + "/cwd")
		if !strings.HasPrefix(program, o.Data+"/") && !strings.HasPrefix(cwd, o.Data+"/") {
			continue
		}
		pid, _ := strconv.Atoi(filepath.Base(dir))
		args, _ := os.ReadFile(dir + "/cmdline")
		found = append(found, Process{PID: pid, Args: strings.Split(strings.TrimSuffix(string(args), "\x00"), "\x00")})
	}
	return found
}
