package password

import (
	"maps"
	"slices"
)

// Remembered returns the fast hashes that c holds.
func (c *Checker) Remembered() []string { return slices.Collect(maps.Values(c.matched)) }
