package metering

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

// maxBatches is a day's worth.
const maxBatches = 288

// Spool is a queue of batches on disk, a file for each. When it is full, the oldest goes.
type Spool struct {
	dir   string
	added chan struct{}
	mu    sync.Mutex
}

// OpenSpool makes dir if it has to.
func OpenSpool(dir string) (*Spool, error) {
	return &Spool{dir: dir, added: make(chan struct{}, 1)}, errors.Annotate(os.MkdirAll(dir, 0o700), "cannot make the metric spool")
}

// Add queues a batch.
func (s *Spool) Add(batch agentapi.MetricBatch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	data, err := json.Marshal(batch)
	if err != nil {
		return errors.Trace(err)
	}
	files, err := os.ReadDir(s.dir)
	// Names rise even if the clock is set back, since the controller takes the last batch for the latest.
	number := batch.Created.UnixNano()
	for _, file := range files {
		if taken, err := strconv.ParseInt(file.Name(), 10, 64); err == nil {
			number = max(number, taken+1)
		}
	}
	if err == nil && len(files) >= maxBatches {
		err = os.RemoveAll(filepath.Join(s.dir, files[0].Name()))
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(s.dir, fmt.Sprintf("%020d", number)), data, 0o600)
	}
	select {
	case s.added <- struct{}{}:
	default:
	}
	return errors.Annotate(err, "cannot spool the metrics")
}

// Send passes on each batch, oldest first, and deletes it once send has succeeded.
// It returns when that fails or ctx ends.
func (s *Spool) Send(ctx context.Context, send func(context.Context, agentapi.MetricBatch) error) error {
	for {
		file, data, err := s.oldest()
		if err != nil {
			return errors.Annotate(err, "cannot read the metric spool")
		}
		if file == "" {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-s.added:
				continue
			}
		}
		// A file that a crash cut short must not hold up the rest.
		var batch agentapi.MetricBatch
		if json.Unmarshal(data, &batch) == nil && batch.UUID != "" {
			if err := send(ctx, batch); err != nil {
				return err
			}
		}
		s.mu.Lock()
		err = os.RemoveAll(file)
		s.mu.Unlock()
		if err != nil {
			return errors.Annotate(err, "cannot empty the metric spool")
		}
	}
}

func (s *Spool) oldest() (file string, data []byte, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	files, err := os.ReadDir(s.dir)
	if err != nil || len(files) == 0 {
		return "", nil, err
	}
	file = filepath.Join(s.dir, files[0].Name())
	data, err = os.ReadFile(file)
	return file, data, err
}
