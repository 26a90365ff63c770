//go:build bench

package bench

import (
	"fmt"
	"os"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

// residentMiB is a process's VmRSS, which counts in full the pages that it shares with others.
func residentMiB(c *gc.C, pid int) float64 { return statusMiB(c, pid, "VmRSS") }

// peakMiB is the most that a process has had resident since it started.
func peakMiB(c *gc.C, pid int) float64 { return statusMiB(c, pid, "VmHWM") }

func statusMiB(c *gc.C, pid int, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	c.Assert(err, jc.ErrorIsNil)
	_, rest, _ := strings.Cut(string(status), field+":")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	c.Assert(err, jc.ErrorIsNil)
	return kib / 1024
}
