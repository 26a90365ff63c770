// Package audit keeps the record of what users asked of one controller machine.
//
// The log is a bounded file of JSON lines. A request has one line from before it
// changes anything and one with its outcome, so a crash hides no change. Of its
// arguments only names are kept, and of its errors only a code.
package audit

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	"golang.org/x/time/rate"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/logfile"
)

// Refusals cost their sender nothing, so they are rationed lest they push changes out of the log.
const (
	refusalBurst    = 100
	refusalInterval = 10 * time.Second
)

// idLength gives a record 80 random bits.
const idLength = 16

// Config says where a Log is kept, and by whom.
type Config struct {
	Path string
	// Controller is the id of this controller machine.
	Controller string
	Clock      clock.Clock
	Logger     loggo.Logger
}

// Log is safe for concurrent use.
type Log struct {
	config   Config
	refusals *rate.Limiter

	// mu keeps the file from being set aside while a reader opens its two parts.
	mu   sync.Mutex
	file *logfile.File
	// torn is set after a write that may have left half a line.
	torn bool
}

// New returns a Log, which keeps no file open between calls.
func New(config Config) *Log {
	return &Log{config: config, file: logfile.New(config.Path), refusals: rate.NewLimiter(rate.Every(refusalInterval), refusalBurst)}
}

// Request is what a user asked for.
type Request struct {
	User, Source, ModelUUID, Call string
	// Args is the decoded argument, or nil.
	Args any
}

// Begin records a request, and returns the function that records its outcome.
func (l *Log) Begin(request Request) (end func(result any, failure *params.Error)) {
	record := l.record(request)
	l.write(record)
	return func(result any, failure *params.Error) {
		l.write(params.AuditRecord{ID: record.ID, Outcome: outcome(result, failure)})
	}
}

// Refused records a request that its user may not make, unless there have lately been too many.
func (l *Log) Refused(request Request) {
	if l.refusals.AllowN(l.config.Clock.Now(), 1) {
		record := l.record(request)
		record.Outcome = params.CodeUnauthorized
		l.write(record)
	}
}

func (l *Log) record(request Request) params.AuditRecord {
	return params.AuditRecord{
		ID: rand.Text()[:idLength], Time: l.config.Clock.Now().UTC(), Controller: l.config.Controller,
		User: request.User, Source: request.Source, ModelUUID: request.ModelUUID,
		Call: clip(request.Call), Args: redact(request.Args),
	}
}

// write does not fail the request, since on a full disk that may be the removal that frees it.
func (l *Log) write(record params.AuditRecord) {
	line, err := json.Marshal(record)
	if err == nil {
		err = l.append(append(line, '\n'))
	}
	if err != nil {
		l.config.Logger.Errorf("cannot write %s to the audit log: %v", line, err)
	}
}

func (l *Log) append(line []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.file.Close()
	if l.torn {
		line = append([]byte{'\n'}, line...)
	}
	_, err := l.file.Write(line)
	l.torn = err != nil
	return err
}

// Read returns the newest records that match, oldest first.
func (l *Log) Read(ctx context.Context, query params.AuditQuery) (_ []params.AuditRecord, err error) {
	defer errors.DeferredAnnotatef(&err, "cannot read the audit log")
	limit := query.Limit
	if limit <= 0 || limit > params.MaxAuditRecords {
		limit = params.MaxAuditRecords
	}
	content, closeAll, err := l.open()
	defer closeAll()
	if err != nil {
		return nil, err
	}
	var order []string
	found := map[string]params.AuditRecord{}
	for lines := bufio.NewReader(content); ctx.Err() == nil; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		var record params.AuditRecord
		if json.Unmarshal(line, &record) != nil {
			continue
		}
		if begun, ok := found[record.ID]; ok {
			begun.Outcome = record.Outcome
			found[record.ID] = begun
		} else if matches(query, record) {
			found[record.ID] = record
			if order = append(order, record.ID); len(order) > limit {
				delete(found, order[0])
				order = order[1:]
			}
		}
	}
	records := make([]params.AuditRecord, len(order))
	for i, id := range order {
		records[i] = found[id]
	}
	return records, ctx.Err()
}

func matches(query params.AuditQuery, record params.AuditRecord) bool {
	// On a controller connection it is the arguments that name the model.
	ofModel := query.ModelUUID == "" || query.ModelUUID == record.ModelUUID || bytes.Contains(record.Args, []byte(query.ModelUUID))
	return record.Call != "" && ofModel && !record.Time.Before(query.Since) && (query.User == "" || query.User == record.User)
}

func (l *Log) open() (_ io.Reader, closeAll func(), _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var parts []io.Reader
	var files []*os.File
	closeAll = func() {
		for _, file := range files {
			file.Close()
		}
	}
	for _, path := range l.file.Paths() {
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, closeAll, err
		}
		parts, files = append(parts, file), append(files, file)
	}
	return io.MultiReader(parts...), closeAll, nil
}
