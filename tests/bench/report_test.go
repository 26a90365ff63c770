//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	gc "gopkg.in/check.v1"
)

const heading = "| What | Figure | Baseline | Ratio | Target | Result |\n|---|---|---|---|---|---|\n"

// row is a line of the report. One with no target only shows how a cost grows.
type row struct {
	what, figure, baseline, ratio, target string
	met                                   bool
}

func (r row) print() {
	result := "missed"
	if r.target == "" {
		result = ""
	} else if r.met {
		result = "met"
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", r.what, r.figure, r.baseline, r.ratio, r.target, result)
}

// timed is a row, with no target yet, that sets a time beside its baseline.
func timed(what string, figure, baseline time.Duration) row {
	return row{what: what, figure: brief(figure), baseline: brief(baseline), ratio: fmt.Sprintf("%.2fx", figure.Seconds()/baseline.Seconds())}
}

// reportRatio prints a time that is to be at most so many times its baseline.
func reportRatio(what string, figure, baseline time.Duration, most float64) {
	r := timed(what, figure, baseline)
	r.target, r.met = fmt.Sprintf("at most %gx", most), figure.Seconds() <= most*baseline.Seconds()
	r.print()
}

// limited is a row for an amount that is to be at most limit, in a unit such as "MiB".
func limited(what string, figure, limit float64, unit string) row {
	return row{what: what, figure: fmt.Sprintf("%.1f %s", figure, unit), target: fmt.Sprintf("%g %s", limit, unit), met: figure <= limit}
}

// cannotRun prints why a row has no figure, and ends the test.
func cannotRun(c *gc.C, what, why string) {
	fmt.Printf("| %s | | | | | not run: %s |\n", what, why)
	c.Skip(why)
}

// brief gives a time to three figures.
func brief(d time.Duration) string {
	if d.Round(time.Millisecond) < time.Second {
		return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

func median[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func stopwatch(run func()) time.Duration {
	began := time.Now()
	run()
	return time.Since(began)
}
