package common

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/juju/loggo"
	"golang.org/x/time/rate"
)

const (
	// charmModules begins the module of all that a charm prints or gives to juju-log.
	charmModules = "unit."
	// charmBurst is well within bufferBudget, so a flood leaves room there for the agent's own records.
	charmBurst = 4 << 20
	// charmRate is in bytes a second.
	charmRate = 32 << 10
	// noticeInterval is how often a flood that goes on is reported.
	noticeInterval = 10 * time.Second

	senderModule = "juju.worker.logsender"
)

// logRation is a loggo.Writer that passes records on to an agent's file and
// buffer. It drops what a charm logs beyond its ration, and says how much.
type logRation struct {
	file   loggo.Writer
	buffer *logBuffer
	// dropping holds a token once there is something new to report.
	dropping chan struct{}

	mu      sync.Mutex
	allowed *rate.Limiter
	// unreported is what has been dropped since the last notice.
	unreported flood
}

type flood struct {
	records, bytes int64
	first, last    time.Time
	module         string
}

func newLogRation(file io.Writer, buffer *logBuffer) *logRation {
	return &logRation{
		file:     loggo.NewSimpleWriter(file, loggo.DefaultFormatter),
		buffer:   buffer,
		dropping: make(chan struct{}, 1),
		allowed:  rate.NewLimiter(charmRate, charmBurst),
	}
}

func (r *logRation) Write(entry loggo.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	charm := strings.HasPrefix(entry.Module, charmModules)
	// So the notice comes before the agent's word on how the hook ended.
	if !charm || entry.Timestamp.Sub(r.unreported.first) >= noticeInterval {
		r.writeNotice()
	}
	if !charm || r.allowed.AllowN(entry.Timestamp, recordOverhead+len(entry.Module)+len(entry.Message)) {
		r.file.Write(entry)
		r.buffer.Write(entry)
		return
	}
	if r.unreported.records == 0 {
		r.unreported.first = entry.Timestamp
		select {
		case r.dropping <- struct{}{}:
		default:
		}
	}
	r.unreported.records++
	r.unreported.bytes += int64(len(entry.Message))
	r.unreported.last, r.unreported.module = entry.Timestamp, entry.Module
}

// report logs what has been dropped, if anything has.
func (r *logRation) report() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writeNotice()
}

func (r *logRation) writeNotice() {
	lost := r.unreported
	if lost.records == 0 {
		return
	}
	r.unreported = flood{}
	notice := dropNotice(lost.last, lost.records, fmt.Sprintf("%d log messages (%s) were dropped, the last from %s: a charm may log %s a second",
		lost.records, humanize.IBytes(uint64(lost.bytes)), lost.module, humanize.IBytes(charmRate)))
	r.file.Write(loggo.Entry{Timestamp: lost.last, Level: notice.Level, Module: notice.Module, Filename: "logration.go", Message: notice.Message})
	r.buffer.add(notice)
}
