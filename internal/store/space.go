package store

import (
	"strings"

	"github.com/dustin/go-humanize"
)

// smallGrowth is what a transaction may still add to a full store, so that
// agents can go on reporting and take their units down in order.
const smallGrowth = 16 << 10

// Reclaims marks the transaction as a step of a removal. A full store accepts
// it even if it adds something, such as a tombstone.
func (tx *Tx) Reclaims() { tx.reclaims = true }

// checkSpace refuses growth in two stages: all but small growth at the quota,
// and any at half as much again. That keeps room for removals below etcd's own
// limit, at which even they would stop.
func (s *Store) checkSpace(tx *Tx) error {
	if tx.reclaims {
		return nil
	}
	var used int64
	err := s.use(func() error {
		used = s.etcd.Server.Backend().SizeInUse()
		return nil
	})
	if err != nil || used <= s.config.Quota {
		return err
	}
	allowed := smallGrowth
	if used > s.config.Quota+s.config.Quota/2 {
		allowed = 0
	}
	if tx.growth() > allowed {
		return s.refuseAsFull()
	}
	// Even a write that adds nothing leaves history behind.
	s.askForSpace()
	return nil
}

// growth is how many bytes the records gain. Leases do not count, since the
// workers that carry out removals need them.
func (tx *Tx) growth() (bytes int) {
	tx.writes.under("", func(e *entry) bool {
		if !strings.HasPrefix(e.key, leaseSpace) {
			bytes += e.size() - tx.stored(e.key).size()
		}
		return true
	})
	return bytes
}

func (e *entry) size() int {
	if e == nil || e.value == nil {
		return 0
	}
	return len(e.key) + len(e.value)
}

func (s *Store) askForSpace() {
	select {
	case s.full <- struct{}{}:
	default:
	}
}

func (s *Store) refuseAsFull() error {
	s.askForSpace()
	return overLimit("cannot write to the store: it holds its limit of %s; remove unused models or applications, and try again",
		humanize.IBytes(uint64(s.config.Quota)))
}
