package logstore

import (
	"bytes"
	stderrors "errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/juju/errors"
)

const (
	// segmentsPerModel sets how much of the budget is dropped at a time.
	segmentsPerModel = 32
	// maxSegments bounds the small files in which quiet agents' records outlast a flood.
	maxSegments = 1024
	// agePrecision is by how small a part of the maximum age a record may outstay it.
	agePrecision = 8
)

// Usage describes one model's log. The counts are since the Store was opened.
type Usage struct {
	// Bytes is its size on disk.
	Bytes int64
	// Pruned is how many bytes have been deleted for their age or to make room.
	Pruned int64
	// Dropped is how many records the agents said that they had dropped.
	Dropped int64
}

// Usage describes each model's log, by UUID.
func (s *Store) Usage() map[string]Usage {
	s.mu.Lock()
	logs := maps.Clone(s.models)
	s.mu.Unlock()
	usage := make(map[string]Usage, len(logs))
	for uuid, log := range logs {
		log.mu.Lock()
		usage[uuid] = Usage{Bytes: log.size(), Pruned: log.pruned, Dropped: log.dropped}
		log.mu.Unlock()
	}
	return usage
}

// Prune gives every model a new budget, which holds from then on, and deletes
// the records that are older than maxAge, unless that is zero.
func (s *Store) Prune(budget int64, maxAge time.Duration, now time.Time) error {
	s.budget.Store(budget)
	uuids, err := s.Models()
	failures := []error{err}
	for _, uuid := range uuids {
		log, err := s.model(uuid)
		if err == nil {
			err = log.prune(budget, maxAge, now)
		}
		failures = append(failures, errors.Annotatef(err, "cannot prune the log of model %s", uuid))
	}
	return stderrors.Join(failures...)
}

func (l *modelLog) prune(budget int64, maxAge time.Duration, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.extent.removed {
		return nil
	}
	if l.extent.size == 0 || l.begun.IsZero() {
		l.begun = now
	}
	// Only a finished file can be dropped.
	if l.extent.size > budget/segmentsPerModel || maxAge > 0 && now.Sub(l.begun) > maxAge/agePrecision {
		l.finishSegment()
		defer l.announce()
	}
	for maxAge > 0 && len(l.finished) > 0 {
		if info, err := os.Stat(l.path(l.finished[0].number)); err == nil && now.Sub(info.ModTime()) <= maxAge {
			break
		}
		if err := l.drop(0); err != nil {
			return err
		}
	}
	return l.makeRoom(budget)
}

// makeRoom drops old records until the newest segment can fill up within the budget.
// It spares each agent that has less than an equal share of half the budget.
func (l *modelLog) makeRoom(budget int64) error {
	for len(l.finished) > maxSegments {
		if err := l.drop(0); err != nil {
			return err
		}
	}
	fits := func() bool { return l.size()-l.extent.size <= budget-budget/segmentsPerModel }
	if fits() {
		return nil
	}
	held, err := l.bytesByEntity()
	if err != nil {
		return err
	}
	share := budget / 2 / int64(max(len(held), 1))
	for i := 0; i < len(l.finished) && !fits(); i++ {
		old, spared := &l.finished[i], map[string]int64{}
		for entity, size := range old.byEntity {
			if held[entity] <= share {
				spared[entity] = size
			} else {
				held[entity] -= size
			}
		}
		if len(spared) == 0 {
			err = l.drop(i)
			i--
		} else if len(spared) < len(old.byEntity) {
			err = l.thin(old, spared)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// bytesByEntity adds up the finished segments, each of which it reads only once.
func (l *modelLog) bytesByEntity() (map[string]int64, error) {
	held := map[string]int64{}
	for i := range l.finished {
		old := &l.finished[i]
		if old.byEntity == nil {
			content, err := os.ReadFile(l.path(old.number))
			if err != nil && !errors.Is(err, os.ErrNotExist) {
				return nil, err
			}
			old.byEntity = map[string]int64{}
			for line := range bytes.Lines(content) {
				old.byEntity[entityOf(line)] += int64(len(line))
			}
		}
		for entity, size := range old.byEntity {
			held[entity] += size
		}
	}
	return held, nil
}

// entityOf is far quicker than parse. Only the time comes before the tag, which needs no escaping.
func entityOf(line []byte) string {
	_, rest, _ := bytes.Cut(line, []byte(`"tag":"`))
	tag, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(tag)
}

func (l *modelLog) drop(i int) error {
	if err := os.Remove(l.path(l.finished[i].number)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	l.pruned += l.finished[i].size
	l.finished = slices.Delete(l.finished, i, i+1)
	return nil
}

// thin replaces a segment with the records of the spared entities, and keeps its age.
func (l *modelLog) thin(old *segment, spared map[string]int64) error {
	path := l.path(old.number)
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		old.size, old.byEntity = 0, nil
		return nil
	} else if err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var kept []byte
	for line := range bytes.Lines(content) {
		if spared[entityOf(line)] > 0 {
			kept = append(kept, line...)
		}
	}
	draft := l.draftPath()
	if err := os.WriteFile(draft, kept, 0o600); err != nil {
		return err
	}
	if err := os.Chtimes(draft, time.Time{}, info.ModTime()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	l.pruned += old.size - int64(len(kept))
	old.size, old.byEntity = int64(len(kept)), spared
	return nil
}
