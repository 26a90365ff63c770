// Package procgroup identifies a process group well enough to end it later, from
// another process, without harming a stranger that has inherited its number.
//
// It reads /proc, and so works only on Linux.
package procgroup

import (
	"context"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
)

const (
	// grace is how long a group has to act on SIGTERM.
	grace        = 2 * time.Second
	pollInterval = 10 * time.Millisecond
)

// Group identifies a process group. It can be saved as JSON.
type Group struct {
	ID      int `json:"id"`
	Session int `json:"session"`
	// Started is when the leader started, in clock ticks since Boot.
	Started uint64 `json:"started"`
	Boot    string `json:"boot"`
}

// BootID returns the kernel's identifier for this boot.
func BootID() (string, error) {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id)), errors.Annotate(err, "cannot read boot id")
}

// LedBy identifies the group of a leader that has not been waited for.
func LedBy(pid int) (Group, error) {
	leader, err := readProcess(pid)
	if err != nil {
		return Group{}, errors.Annotatef(err, "cannot identify process group %d", pid)
	}
	boot, err := BootID()
	return Group{ID: pid, Session: leader.session, Started: leader.started, Boot: boot}, errors.Trace(err)
}

// End sends the group SIGTERM, then SIGKILL after a short grace, and returns
// once none of its processes is running.
func (g Group) End(ctx context.Context, clk clock.Clock) error {
	killAt := clk.Now().Add(grace)
	for asked := false; ; asked = true {
		if running, err := g.running(); err != nil || !running {
			return errors.Annotatef(err, "cannot end process group %d", g.ID)
		}
		var err error
		if !asked {
			err = syscall.Kill(-g.ID, syscall.SIGTERM)
		} else if !clk.Now().Before(killAt) {
			err = syscall.Kill(-g.ID, syscall.SIGKILL)
		}
		if err != nil && !errors.Is(err, syscall.ESRCH) {
			return errors.Annotatef(err, "cannot end process group %d", g.ID)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-clk.After(pollInterval):
		}
	}
}

func (g Group) running() (bool, error) {
	// To kill, 0 and 1 would mean our own group and every process.
	if g.ID <= 1 {
		return false, nil
	}
	if boot, err := BootID(); err != nil || boot != g.Boot {
		return false, errors.Trace(err)
	}
	// The kernel reuses the leader's number only once the whole group has gone.
	if leader, err := readProcess(g.ID); err == nil && leader.started != g.Started {
		return false, nil
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return false, errors.Trace(err)
	}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if p, err := readProcess(pid); err == nil && p.group == g.ID && p.session == g.Session && !p.zombie {
			return true, nil
		}
	}
	return false, nil
}

type process struct {
	group, session int
	started        uint64
	zombie         bool
}

func readProcess(pid int) (process, error) {
	data, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return process{}, err
	}
	// The command's name comes before the fields, and may hold anything.
	stat := string(data)
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) < 20 {
		return process{}, errors.Errorf("cannot parse the status of process %d", pid)
	}
	p := process{zombie: fields[0] == "Z"}
	p.group, _ = strconv.Atoi(fields[2])
	p.session, _ = strconv.Atoi(fields[3])
	p.started, _ = strconv.ParseUint(fields[19], 10, 64)
	return p, nil
}
