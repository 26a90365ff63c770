package taskrunner

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/atomicfile"
	"github.com/grigri-dev/grigri/internal/procgroup"
)

const noteSuffix = ".json"

// note is what the next Runner must know of a task.
type note struct {
	Processes procgroup.Group      `json:"processes,omitzero"`
	Result    *agentapi.TaskResult `json:"result,omitempty"`
}

// notes is a directory with a note for each task that has begun and is not known to
// have finished. The scripts of running commands lie there too.
type notes struct{ dir string }

func (n notes) path(id int) string { return filepath.Join(n.dir, strconv.Itoa(id)+noteSuffix) }

func (n notes) write(id int, content note) error {
	data, err := json.Marshal(content)
	if err == nil {
		err = atomicfile.Write(n.path(id), data, 0o600)
	}
	return errors.Annotatef(err, "cannot keep a note of task %d", id)
}

// read returns the zero note for one that is missing or damaged: its task is then reported as cut short.
func (n notes) read(id int) note {
	var content note
	if data, err := os.ReadFile(n.path(id)); err != nil || json.Unmarshal(data, &content) != nil {
		return note{}
	}
	return content
}

func (n notes) remove(id int) error { return errors.Trace(os.RemoveAll(n.path(id))) }

func (n notes) list() (ids []int, _ error) {
	entries, err := os.ReadDir(n.dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, errors.Trace(err)
	}
	for _, entry := range entries {
		if id, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), noteSuffix)); err == nil {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// clear leaves the directory there, and empty.
func (n notes) clear() error {
	if err := os.RemoveAll(n.dir); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(os.MkdirAll(n.dir, 0o700))
}
