// Package logstore keeps the log records that agents send, for "grigri debug-log".
//
// Each model has a directory of numbered files with one JSON record to a line.
// When a model exceeds its budget, the agents that have logged most lose their
// oldest records, so a noisy one costs the others nothing. Readers follow the
// files themselves: a slow one holds up no writer, and misses records only if it
// is a whole budget behind. Records survive the end of the process, but are not
// synced against a power cut.
package logstore

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/internal/vitals"
)

const (
	maxMessage    = 64 << 10
	segmentSuffix = ".log"
)

// Record is one log message.
type Record struct {
	Time time.Time `json:"ts"`
	// Entity is the tag of the agent that logged it.
	Entity   string      `json:"tag"`
	Level    loggo.Level `json:"sev"`
	Module   string      `json:"mod"`
	Location string      `json:"loc,omitempty"`
	Message  string      `json:"msg"`
	Labels   []string    `json:"lab,omitempty"`
	// Dropped is how many records the agent says here that it dropped. It is counted, and not stored.
	Dropped int64 `json:"-"`
}

// Config says where logs are kept, and how many.
type Config struct {
	Dir string
	// ModelBudget is how many bytes each model may use, until Prune says otherwise. Zero is no limit.
	ModelBudget int64
}

// Store holds every model's log. It is safe for concurrent use, and keeps no
// file open between calls.
type Store struct {
	config Config
	budget atomic.Int64

	mu     sync.Mutex
	models map[string]*modelLog
}

// Open makes the directory if need be.
func Open(config Config) (*Store, error) {
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, errors.Annotate(err, "cannot open the log store")
	}
	s := &Store{config: config, models: make(map[string]*modelLog)}
	s.budget.Store(cmp.Or(config.ModelBudget, math.MaxInt64))
	return s, nil
}

// Append adds records to the model's log, cutting short any message over 64 KiB.
func (s *Store) Append(modelUUID string, records []Record) (err error) {
	defer errors.DeferredAnnotatef(&err, "cannot store log records")
	log, err := s.model(modelUUID)
	if err != nil {
		return err
	}
	budget := s.budget.Load()
	var dropped int64
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for i, record := range records {
		if len(record.Message) > maxMessage {
			record.Message = strings.ToValidUTF8(record.Message[:maxMessage], "") + " [truncated]"
		}
		if err := encoder.Encode(record); err != nil {
			return err
		}
		dropped += max(record.Dropped, 0)
		if int64(lines.Len()) >= budget/segmentsPerModel/2 || i == len(records)-1 {
			if err := log.append(lines.Bytes(), dropped, budget); err != nil {
				return err
			}
			lines.Reset()
			dropped = 0
		}
	}
	return nil
}

// Remove deletes the model's log, and ends the reads that follow it.
func (s *Store) Remove(modelUUID string) (err error) {
	defer errors.DeferredAnnotatef(&err, "cannot remove the model's log")
	log, err := s.model(modelUUID)
	if err != nil {
		return err
	}
	err = log.remove()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.models, modelUUID)
	return err
}

// Models returns the UUIDs of the models that have a log.
func (s *Store) Models() ([]string, error) {
	entries, err := os.ReadDir(s.config.Dir)
	if err != nil {
		return nil, errors.Annotate(err, "cannot list model logs")
	}
	var models []string
	for _, entry := range entries {
		if entry.IsDir() && uuid.Validate(entry.Name()) == nil {
			models = append(models, entry.Name())
		}
	}
	return models, nil
}

func (s *Store) model(modelUUID string) (*modelLog, error) {
	if uuid.Validate(modelUUID) != nil {
		return nil, errors.NotValidf("model UUID %q", modelUUID)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if log, ok := s.models[modelUUID]; ok {
		return log, nil
	}
	log := &modelLog{dir: filepath.Join(s.config.Dir, modelUUID)}
	if err := log.load(); err != nil {
		return nil, err
	}
	s.models[modelUUID] = log
	return log, nil
}

// modelLog is the files of one model.
type modelLog struct {
	dir string

	mu     sync.Mutex
	extent extent
	// finished has the segments before the newest, oldest first.
	finished []segment
	// begun is when Prune first met the newest segment's records.
	begun           time.Time
	pruned, dropped int64
}

type segment struct {
	number int
	size   int64
	// byEntity is nil until the segment has been read.
	byEntity map[string]int64
}

// extent is what a log holds at one moment.
type extent struct {
	// last numbers the newest segment.
	last int
	// size is how much of the newest segment holds whole records.
	size    int64
	removed bool
	// outdated is closed when any of the above changes.
	outdated chan struct{}
}

func (l *modelLog) path(segment int) string {
	return filepath.Join(l.dir, fmt.Sprintf("%010d%s", segment, segmentSuffix))
}

// draftPath is where a segment is rewritten.
func (l *modelLog) draftPath() string { return filepath.Join(l.dir, "draft") }

func (l *modelLog) size() int64 {
	size := l.extent.size
	for _, old := range l.finished {
		size += old.size
	}
	return size
}

// numbers lists the segments from one number to another, of which pruning may have left few.
func (l *modelLog) numbers(from, to int) (numbers []int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, old := range l.finished {
		if from <= old.number && old.number < to {
			numbers = append(numbers, old.number)
		}
	}
	return append(numbers, to)
}

func (l *modelLog) current() extent {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.extent
}

func (l *modelLog) announce() {
	close(l.extent.outdated)
	l.extent.outdated = make(chan struct{})
}

// load finds the segments, and where the last whole record ends.
func (l *modelLog) load() error {
	l.extent = extent{last: 1, outdated: make(chan struct{})}
	entries, err := os.ReadDir(l.dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if n, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), segmentSuffix)); err == nil {
			info, err := entry.Info()
			if err != nil {
				return err
			}
			l.finished = append(l.finished, segment{number: n, size: info.Size()})
		}
	}
	newest := len(l.finished) - 1
	if newest < 0 {
		return nil
	}
	l.extent.last, l.finished = l.finished[newest].number, l.finished[:newest]
	content, err := os.ReadFile(l.path(l.extent.last))
	l.extent.size = int64(bytes.LastIndexByte(content, '\n') + 1)
	return err
}

func (l *modelLog) finishSegment() {
	l.finished = append(l.finished, segment{number: l.extent.last, size: l.extent.size})
	l.extent.last, l.extent.size, l.begun = l.extent.last+1, 0, time.Time{}
}

func (l *modelLog) append(lines []byte, dropped, budget int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.extent.removed {
		return nil
	}
	defer l.announce()
	l.dropped += dropped
	if disk, _ := vitals.DiskOf(filepath.Dir(l.dir)); disk.NearlyFull() {
		// What room is left belongs to the store.
		l.dropped += int64(bytes.Count(lines, []byte("\n")))
		return nil
	}
	if l.extent.size > 0 && l.extent.size+int64(len(lines)) > budget/segmentsPerModel {
		l.finishSegment()
		if err := l.makeRoom(budget); err != nil {
			return err
		}
	}
	if l.extent.size == 0 {
		if err := os.MkdirAll(l.dir, 0o700); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(l.path(l.extent.last), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// Writing at the known end overwrites what a crash or a full disk left of a record.
	_, err = file.WriteAt(lines, l.extent.size)
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		l.extent.size += int64(len(lines))
	}
	return err
}

func (l *modelLog) remove() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.extent.removed = true
	l.announce()
	return os.RemoveAll(l.dir)
}
