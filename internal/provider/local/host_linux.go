package local

import "golang.org/x/sys/unix"

// setMark marks this process, and so all that it starts.
func setMark(m mark) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &limit); err != nil {
		return err
	}
	limit.Cur = uint64(m)
	return unix.Setrlimit(unix.RLIMIT_LOCKS, &limit)
}

// adoptOrphans makes this process the parent of descendants that lose theirs.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }
