package machinelock

import (
	"crypto/sha256"
	"fmt"
)

// Group returns the lock of an execution group, which is independent of the
// machine's lock and of every other group's.
func (l Lock) Group(name string) Lock {
	// The name is a user's text, which may not suit a file.
	sum := sha256.Sum256([]byte(name))
	return Lock{path: fmt.Sprintf("%s-%x", l.path, sum[:8]), clock: l.clock}
}
