//go:build faults

package faults

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/juju/errors"
)

// promise is how long a true is-leader holds, unless the hook ends first.
const promise = 30 * time.Second

// access is one read or write of the config value. No value is written twice.
type access struct {
	write bool
	value int
	// unsure marks a write with no answer, which may apply at any later time, or never.
	unsure   bool
	from, to time.Duration
}

// span is a stretch of time that belongs to one controller or unit.
type span struct {
	who      string
	from, to time.Duration
}

// leadership is what the contenders for one lease saw.
type leadership struct {
	// tenures are when one was promised the lease, and acts the writes accepted from it as the holder.
	tenures, acts []span
}

// history is what the clients saw.
type history struct {
	began time.Time

	mu       sync.Mutex
	accesses []access
	// annotations and machines are those whose addition was acknowledged.
	annotations, machines []string
	responsibility        leadership
	// fenced counts the writes that were refused for want of the model's lease.
	fenced int
	// failures are the errors of sheltered units.
	failures []string
	// starts has, for each machine, the nonce of every instance that was seen.
	starts map[string][]string
}

func (h *history) now() time.Duration { return time.Since(h.began) }

func (h *history) with(fn func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	fn()
}

// linearizable reports whether one order of the accesses, true to their times, explains every read.
func linearizable(accesses []access) bool {
	read := make(map[int]bool)
	for _, a := range accesses {
		read[a.value] = read[a.value] || !a.write
	}
	var operations []porcupine.Operation
	for _, a := range accesses {
		if a.unsure && !read[a.value] {
			// It can be taken never to have applied, which spares the search.
			continue
		} else if a.unsure {
			a.to = math.MaxInt64
		}
		operations = append(operations, porcupine.Operation{Input: a, Call: int64(a.from), Return: int64(a.to)})
	}
	return porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return 0 },
		Step: func(state, input, _ any) (bool, any) {
			a := input.(access)
			return a.write || state == a.value, a.value
		},
	}, operations)
}

// rivalry describes a time when one contender held or used the lease while another was promised it, or is empty.
func (l leadership) rivalry() string {
	for _, tenure := range l.tenures {
		for _, other := range l.tenures {
			if other.who != tenure.who && max(other.from, tenure.from) < min(other.to, tenure.to) {
				return fmt.Sprintf("%s held the lease from %v to %v, and %s from %v to %v", tenure.who, tenure.from, tenure.to, other.who, other.from, other.to)
			}
		}
		for _, act := range l.acts {
			if act.who != tenure.who && tenure.from < act.from && act.to < tenure.to {
				return fmt.Sprintf("%s wrote at %v, while %s held the lease", act.who, act.from, tenure.who)
			}
		}
	}
	return ""
}

// leader returns who wrote last, or "".
func (l leadership) leader() string {
	if len(l.acts) == 0 {
		return ""
	}
	return l.acts[len(l.acts)-1].who
}

// changes counts how often a write's author differs from the one before.
func (l leadership) changes() int {
	return max(len(slices.CompactFunc(slices.Clone(l.acts), func(a, b span) bool { return a.who == b.who }))-1, 0)
}

// parseJournal reads what the charm wrote.
func parseJournal(journal string) (l leadership, _ error) {
	for line := range strings.Lines(journal) {
		if !strings.HasSuffix(line, "\n") {
			// It is still being written.
			break
		}
		fields := strings.Fields(line)
		if len(fields) != 5 {
			return l, errors.NotValidf("journal line %q", line)
		}
		var times [3]time.Duration
		for i := range times {
			var err error
			if times[i], err = time.ParseDuration(fields[1+i]); err != nil {
				return l, errors.Trace(err)
			}
		}
		unit, asked, answered, ended := fields[0], times[0], times[1], times[2]
		l.tenures = append(l.tenures, span{unit, answered, min(ended, asked+promise)})
		if fields[4] == "true" {
			l.acts = append(l.acts, span{unit, answered, ended})
		}
	}
	return l, nil
}
