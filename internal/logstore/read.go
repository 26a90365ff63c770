package logstore

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math"
	"os"
	"slices"

	"github.com/juju/errors"
)

// errEnough ends a read that has sent MaxLines records.
const errEnough = errors.ConstError("enough records")

// position is the start of a line.
type position struct {
	segment int
	offset  int64
}

// Read calls send with the records that the query selects, in the order they
// were appended. A read that follows the log ends with ctx or with the model.
func (s *Store) Read(ctx context.Context, modelUUID string, query Query, send func(Record) error) (err error) {
	defer errors.DeferredAnnotatef(&err, "cannot read the model's log")
	log, err := s.model(modelUUID)
	if err != nil {
		return err
	}
	held := log.current()
	var at position
	if !query.Replay && query.Since.IsZero() {
		if at, err = log.rewind(ctx, held, query); err != nil {
			return err
		}
	}
	sent := 0
	visit := func(record Record) error {
		if !query.matches(record) {
			return nil
		}
		if err := send(record); err != nil {
			return err
		}
		if sent++; sent == query.MaxLines {
			return errEnough
		}
		return nil
	}
	for ; !held.removed; held = log.current() {
		for _, segment := range log.numbers(at.segment, held.last) {
			if segment != at.segment {
				at = position{segment: segment}
			}
			if err := log.scan(ctx, at, held.limit(at.segment), visit); errors.Is(err, errEnough) {
				return nil
			} else if err != nil {
				return err
			}
		}
		if !query.Follow {
			return nil
		}
		if query.CaughtUp != nil {
			if err := query.CaughtUp(); err != nil {
				return err
			}
			query.CaughtUp = nil
		}
		at = position{held.last, held.size}
		select {
		case <-held.outdated:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// limit returns how far the segment may be read.
func (e extent) limit(segment int) int64 {
	if segment == e.last {
		return e.size
	}
	return math.MaxInt64
}

// scan visits the records of one segment, which the budget may have dropped by now.
func (l *modelLog) scan(ctx context.Context, from position, limit int64, visit func(Record) error) error {
	file, err := os.Open(l.path(from.segment))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReader(io.NewSectionReader(file, from.offset, limit-from.offset))
	for ctx.Err() == nil {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if record, ok := parse(line); ok {
			if err := visit(record); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// rewind finds where the query's backlog starts, reading back from the end.
func (l *modelLog) rewind(ctx context.Context, held extent, query Query) (position, error) {
	at, wanted := position{held.last, held.size}, query.Backlog
	for _, segment := range slices.Backward(l.numbers(0, held.last)) {
		if wanted <= 0 || ctx.Err() != nil {
			break
		}
		content, err := os.ReadFile(l.path(segment))
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return position{}, err
		}
		content = content[:min(int64(len(content)), held.limit(segment))]
		for len(content) > 0 && wanted > 0 {
			start := bytes.LastIndexByte(content[:len(content)-1], '\n') + 1
			if record, ok := parse(content[start:]); ok && query.matches(record) {
				at = position{segment, int64(start)}
				wanted--
			}
			content = content[:start]
		}
	}
	return at, ctx.Err()
}

// parse reports false for a damaged line, which must not hide the rest of the log.
func parse(line []byte) (record Record, ok bool) {
	err := json.Unmarshal(line, &record)
	return record, err == nil
}
