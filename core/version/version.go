// Package version parses and compares agent versions.
//
// In 3.6.14.N the first three numbers are the Juju level that charms and
// clients may assume, and N is Grigri's own release.
package version

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/juju/errors"
)

// build is set by the linker: make build BUILD=N.
var build = "1"

// Current returns the version of the running binary.
func Current() Number {
	return MustParse("3.6.14." + build)
}

// Number is a version such as 3.6.14.1.
type Number struct {
	Major, Minor, Patch, Build int
}

// Parse reads three or four numbers separated by dots.
func Parse(s string) (Number, error) {
	invalid := errors.NewNotValid(nil, fmt.Sprintf("%q is not a version: want a form like 3.6.14 or 3.6.14.1", s))
	fields := strings.Split(s, ".")
	if len(fields) < 3 || len(fields) > 4 {
		return Number{}, invalid
	}
	var parts [4]int
	for i, field := range fields {
		part, err := strconv.ParseUint(field, 10, 31)
		if err != nil {
			return Number{}, invalid
		}
		parts[i] = int(part)
	}
	return Number{Major: parts[0], Minor: parts[1], Patch: parts[2], Build: parts[3]}, nil
}

// MustParse is Parse for constants; it panics on an error.
func MustParse(s string) Number {
	n, err := Parse(s)
	if err != nil {
		panic(err)
	}
	return n
}

// String leaves out a zero Build.
func (n Number) String() string {
	if n.Build == 0 {
		return fmt.Sprintf("%d.%d.%d", n.Major, n.Minor, n.Patch)
	}
	return fmt.Sprintf("%d.%d.%d.%d", n.Major, n.Minor, n.Patch, n.Build)
}

// Compare returns -1, 0 or 1 as n is older than, the same as or newer than other.
func (n Number) Compare(other Number) int {
	return cmp.Or(
		cmp.Compare(n.Major, other.Major),
		cmp.Compare(n.Minor, other.Minor),
		cmp.Compare(n.Patch, other.Patch),
		cmp.Compare(n.Build, other.Build),
	)
}

// MarshalText implements encoding.TextMarshaler.
func (n Number) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Number) UnmarshalText(text []byte) (err error) {
	*n, err = Parse(string(text))
	return err
}
