package version

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/juju/errors"
)

// Binary is the version of one build, such as 3.6.14.1-ubuntu-amd64.
type Binary struct {
	Number  Number
	Release string
	Arch    string
}

// CurrentBinary describes the running binary. One static build serves every
// Linux distribution, and it carries the release name that Juju's tools expect.
func CurrentBinary() Binary {
	release := "ubuntu"
	if runtime.GOOS == "darwin" {
		release = "osx"
	}
	return Binary{Number: Current(), Release: release, Arch: runtime.GOARCH}
}

// ParseBinary reads the form NUMBER-RELEASE-ARCH.
func ParseBinary(s string) (Binary, error) {
	fields := strings.Split(s, "-")
	if len(fields) != 3 || !isWord(fields[1]) || !isWord(fields[2]) {
		return Binary{}, errors.NewNotValid(nil, fmt.Sprintf("%q is not a binary version: want a form like 3.6.14.1-ubuntu-amd64", s))
	}
	number, err := Parse(fields[0])
	if err != nil {
		return Binary{}, errors.Trace(err)
	}
	return Binary{Number: number, Release: fields[1], Arch: fields[2]}, nil
}

// isWord keeps separators out of versions, which name directories.
func isWord(s string) bool {
	return s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

func (b Binary) String() string { return b.Number.String() + "-" + b.Release + "-" + b.Arch }

// MarshalText implements encoding.TextMarshaler. The zero Binary is empty text.
func (b Binary) MarshalText() ([]byte, error) {
	if b == (Binary{}) {
		return nil, nil
	}
	return []byte(b.String()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Binary) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*b = Binary{}
		return nil
	}
	*b, err = ParseBinary(string(text))
	return err
}
