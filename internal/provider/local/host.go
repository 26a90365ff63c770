package local

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/juju/errors"
)

const errNeedsLinux = errors.ConstError("the local cloud needs a Linux host")

// hostBase is the host's system, such as ubuntu@24.04.
func hostBase() string {
	data, _ := os.ReadFile("/etc/os-release")
	values := make(map[string]string)
	for line := range strings.Lines(strings.ToLower(string(data))) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[key] = value
	}
	only := func(allowed, key string) string {
		return strings.Map(func(r rune) rune {
			if !strings.ContainsRune(allowed, r) {
				return -1
			}
			return r
		}, values[key])
	}
	const letters = "abcdefghijklmnopqrstuvwxyz"
	return cmp.Or(only(letters, "id"), "linux") + "@" + cmp.Or(only(letters+"0123456789.", "version_id"), "rolling")
}

func hostHardware() string {
	hardware := fmt.Sprintf("arch=%s cores=%d", runtime.GOARCH, runtime.NumCPU())
	meminfo, _ := os.ReadFile("/proc/meminfo")
	var kib uint64
	if _, err := fmt.Sscanf(string(meminfo), "MemTotal: %d kB", &kib); err == nil {
		hardware += fmt.Sprintf(" mem=%dM", kib/1024)
	}
	return hardware
}
