package common

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

const (
	bufferBudget = 16 << 20
	// batchBudget keeps a call within the message limit even if JSON must escape every byte.
	batchBudget = 1 << 20
	// messageLimit applies to what is sent. The agent's file has the whole message.
	messageLimit = 64 << 10
	// recordOverhead is about what a record takes beyond its text.
	recordOverhead = 128
)

// logBuffer is a loggo.Writer that keeps the newest records within a budget of bytes.
type logBuffer struct {
	budget int
	// written holds a token if a record has come since it was last taken.
	written chan struct{}

	mu      sync.Mutex
	records []agentapi.LogRecord
	size    int
	// first counts the records before records[0], and delivered those that the
	// controller has or was told about. Any between the two were dropped.
	first, delivered int64
}

// logBatch is the oldest part of the buffer.
type logBatch struct {
	records []agentapi.LogRecord
	// end counts the records up to the end of the batch.
	end  int64
	more bool
}

func newLogBuffer(budget int) *logBuffer {
	return &logBuffer{budget: budget, written: make(chan struct{}, 1)}
}

func (b *logBuffer) Write(entry loggo.Entry) {
	record := agentapi.LogRecord{
		Time:     entry.Timestamp.UTC(),
		Level:    entry.Level,
		Module:   entry.Module,
		Location: fmt.Sprintf("%s:%d", filepath.Base(entry.Filename), entry.Line),
		Message:  entry.Message,
		Labels:   entry.Labels,
	}
	if excess := len(record.Message) - messageLimit; excess > 0 {
		record.Message = fmt.Sprintf("%s [%d more bytes]", strings.ToValidUTF8(record.Message[:messageLimit], ""), excess)
	}
	b.add(record)
}

func (b *logBuffer) add(record agentapi.LogRecord) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.records = append(b.records, record)
	b.size += recordSize(record)
	for b.size > b.budget && len(b.records) > 1 {
		b.pop()
	}
	select {
	case b.written <- struct{}{}:
	default:
	}
}

// peek returns the oldest records, after one that says how many were dropped, if any were.
func (b *logBuffer) peek() logBatch {
	b.mu.Lock()
	defer b.mu.Unlock()
	var batch logBatch
	if dropped := b.first - b.delivered; dropped > 0 && len(b.records) > 0 {
		message := fmt.Sprintf("%d log messages were dropped before they could be sent", dropped)
		batch.records = append(batch.records, dropNotice(b.records[0].Time, dropped, message))
	}
	count := 0
	for size := 0; count < len(b.records) && size < batchBudget; count++ {
		size += recordSize(b.records[count])
	}
	batch.records = append(batch.records, b.records[:count]...)
	batch.end, batch.more = b.first+int64(count), count < len(b.records)
	return batch
}

// discard forgets a batch that has been delivered.
func (b *logBuffer) discard(batch logBatch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.first < batch.end {
		b.pop()
	}
	b.delivered = batch.end
}

func (b *logBuffer) pop() {
	b.size -= recordSize(b.records[0])
	b.records[0] = agentapi.LogRecord{}
	b.records = b.records[1:]
	b.first++
}

func dropNotice(at time.Time, dropped int64, message string) agentapi.LogRecord {
	return agentapi.LogRecord{Time: at.UTC(), Level: loggo.WARNING, Module: senderModule, Message: message, Dropped: dropped}
}

func recordSize(record agentapi.LogRecord) int {
	return recordOverhead + len(record.Module) + len(record.Location) + len(record.Message)
}
