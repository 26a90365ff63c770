package local

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"
)

const (
	// workloadGrace is the time between SIGTERM and SIGKILL.
	workloadGrace = 5 * time.Second
	// killTimeout is how long a process may take to die of SIGKILL.
	killTimeout  = 30 * time.Second
	pollInterval = 10 * time.Millisecond
)

// A mark tells a machine's processes from all others, as a cgroup would for
// root. It is the soft value of RLIMIT_LOCKS, which Linux has not enforced
// since 2.4, which every child inherits, and which anyone can read in /proc. So
// unlike a parent, a session or a variable, it survives daemonising, "env -i"
// and the death of the supervisor. Zero is no mark.
type mark uint64

// markPrefix is the top 16 bits of every mark, far above any real limit.
const markPrefix = 0x4772

func (m machine) mark() mark {
	sum := sha256.Sum256([]byte("mark " + m.root))
	return markPrefix<<48 | mark(binary.BigEndian.Uint64(sum[:])>>16)
}

func markOf(pid int) mark {
	limits, _ := os.ReadFile(fmt.Sprintf("/proc/%d/limits", pid))
	_, values, _ := bytes.Cut(limits, []byte("Max file locks"))
	var soft mark
	if _, err := fmt.Sscan(string(values), &soft); err != nil || soft>>48 != markPrefix {
		return 0
	}
	return soft
}

// process identifies a process for good: a pid is used again, but not with the
// same start time.
type process struct {
	pid     int
	started uint64
}

// inspect reports on a process that is still running.
func inspect(pid int) (p process, parent int, running bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The fields follow the command's name, which may hold anything.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if err != nil || len(fields) < 20 {
		return process{}, 0, false
	}
	parent, _ = strconv.Atoi(fields[1])
	started, _ := strconv.ParseUint(fields[19], 10, 64)
	// A zombie holds its ports and locks until its last thread has gone.
	state, threads := fields[0], fields[17]
	ended := state == "X" || state == "Z" && (threads == "1" || threads == "0")
	return process{pid: pid, started: started}, parent, !ended
}

func (p process) alive() bool {
	now, _, running := inspect(p.pid)
	return running && now == p
}

// signal sends sig, and wakes p to receive it if p is frozen. The handle is a
// pidfd, so the pid cannot change hands between the check and the signal.
func (p process) signal(sig syscall.Signal) error {
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if !p.alive() {
		return nil
	}
	if err := handle.Signal(sig); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	_ = handle.Signal(syscall.SIGCONT)
	return nil
}

// members lists the processes, other than this one, that have the mark or are
// among known. An unmarked process, as sudo and su make, goes with its parent.
func members(of mark, known []process) ([]process, error) {
	entries, err := readDir("/proc")
	if err != nil {
		return nil, err
	}
	var found []process
	unmarked := make(map[int][]process)
	for _, name := range entries {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		p, parent, running := inspect(pid)
		switch mark := markOf(pid); {
		case !running:
		case mark == of || mark == 0 && slices.Contains(known, p):
			found = append(found, p)
		case mark == 0:
			unmarked[parent] = append(unmarked[parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, unmarked[found[i].pid]...)
	}
	return slices.DeleteFunc(found, func(p process) bool { return p.pid == os.Getpid() }), nil
}

// endProcesses ends every process that has the mark, and those that they start meanwhile.
func endProcesses(ctx context.Context, of mark) error {
	var left []process
	sig, patience := syscall.SIGTERM, workloadGrace
	for {
		var err error
		if left, err = members(of, left); err != nil || len(left) == 0 {
			return err
		}
		var signalled []process
		var refused error
		for _, p := range left {
			if err := p.signal(sig); err != nil {
				refused = errors.Annotatef(err, "cannot end %s", p)
			} else {
				signalled = append(signalled, p)
			}
		}
		stuck := await(ctx, signalled, patience)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case sig == syscall.SIGKILL && refused != nil:
			return errors.Errorf("%v\nEnd it as the user that it runs as, and try again.", refused)
		case sig == syscall.SIGKILL && len(stuck) > 0:
			return errors.Errorf("%s is still there %s after SIGKILL", stuck[0], killTimeout)
		}
		sig, patience = syscall.SIGKILL, killTimeout
	}
}

func (p process) String() string {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", p.pid))
	return fmt.Sprintf("process %d (%q)", p.pid, bytes.TrimSpace(name))
}

// await waits for processes to end, and returns those that have not.
func await(ctx context.Context, processes []process, patience time.Duration) []process {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for len(processes) > 0 {
		if !processes[0].alive() {
			processes = processes[1:]
		} else if pause(ctx) != nil {
			break
		}
	}
	return processes
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pollInterval):
		return nil
	}
}
