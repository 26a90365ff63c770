package vitals

import (
	"fmt"
	"strings"
	"time"
)

// SkewLimit is how far two clocks may differ unremarked. It is above the time that a ping may take.
const SkewLimit = time.Minute

// Offset words how a clock differs from another, as in "3h0m ahead of".
func Offset(skew time.Duration) string {
	const day = 24 * time.Hour
	size := skew.Abs().Round(time.Minute)
	text := strings.TrimSuffix(size.String(), "0s")
	if size >= 2*day {
		text = fmt.Sprintf("%d days", size.Round(day)/day)
	}
	if skew < 0 {
		return text + " behind"
	}
	return text + " ahead of"
}

// Skew returns how far another clock is ahead of this one, given its reading and this
// one's before and after. A slow answer can hide a skew, but never makes one up.
func Skew(before, theirs, after time.Time) time.Duration {
	if theirs.Before(before) {
		return theirs.Sub(before)
	}
	return max(theirs.Sub(after), 0)
}
