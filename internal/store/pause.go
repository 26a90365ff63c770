package store

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/juju/errors"
)

// gateKey is read by every transaction. It is never deleted, so one that began
// before a pause cannot commit after it.
const gateKey = mirrorSpace + "gate"

// errPaused makes Update wait, and try again.
const errPaused = errors.ConstError("writes are paused")

// gate is the state of the store as a whole.
type gate struct {
	// Pause tells one pause from the next. It is empty while there is none.
	Pause string `json:"pause,omitempty"`
	// Format is that of the last migration, for members that are running when it ends.
	Format int `json:"format,omitempty"`
	// Settling is set while a migration that has switched the format moves its records into place.
	Settling bool `json:"settling,omitempty"`
}

func readGate(r Reader) gate {
	g, _ := get[gate](r.reader(), gateKey)
	return g
}

// Paused reports whether a migration has paused writes. Every Update that changes
// a record then waits, on every member and across restarts. Reads and leases go on.
func Paused(r Reader) bool { return readGate(r).Pause != "" }

// pause returns the gate as it will be stored.
func (tx *Tx) pause() string {
	tx.put(gateKey, gate{Pause: rand.Text(), Format: readGate(tx).Format})
	return string(tx.writes.find(gateKey).value)
}

// Resume ends any pause, together with the transaction's other writes. A
// migration that has not switched the format is abandoned.
func (tx *Tx) Resume() {
	if g := readGate(tx); g.Pause != "" {
		tx.put(gateKey, gate{Format: g.Format})
	}
}

// checkPause fails with errPaused if the transaction has to wait.
func (tx *Tx) checkPause() error {
	if tx.writes.find(gateKey) != nil {
		return nil
	}
	changesRecord := false
	tx.writes.under("", func(e *entry) bool {
		changesRecord = !strings.HasPrefix(e.key, leaseSpace)
		return !changesRecord
	})
	if changesRecord && Paused(tx) {
		return errPaused
	}
	return nil
}

func (s *Store) awaitResume(ctx context.Context) error {
	return s.Watch(ctx, func(r Reader) (bool, error) { return !Paused(r), nil })
}
