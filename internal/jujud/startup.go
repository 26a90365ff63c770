package jujud

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseStartupPages unmaps the pages of this program that are resident so far. Most were
// used once, to initialise etcd and other packages that only a controller needs.
// The rest come back from the page cache as they are used.
func releaseStartupPages() {
	program, err := os.Readlink("/proc/self/exe")
	if err != nil {
		return
	}
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range cleanMappings(string(smaps), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings returns those of a file that hold nothing but the file's own content.
// A loader or a debugger may have written to one that is now read-only.
func cleanMappings(smaps, file string) (clean []mapping) {
	var current mapping
	var candidate bool
	for line := range strings.Lines(smaps) {
		var permissions string
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "Anonymous:" {
			if candidate && fields[1] == "0" {
				clean = append(clean, current)
			}
			candidate = false
		} else if strings.HasSuffix(line, " "+file+"\n") {
			_, err := fmt.Sscanf(line, "%x-%x %s", &current.start, &current.end, &permissions)
			candidate = err == nil && !strings.Contains(permissions, "w")
		}
	}
	return clean
}
