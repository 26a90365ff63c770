package atomicfile

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"

	"github.com/juju/errors"
)

// maxRevisions is how many bytes of a file may be old revisions.
const maxRevisions = 32 << 10

// Revise is as durable as Write at half the cost, for one line of JSON that changes often:
// it adds the line to the file, and replaces the file only when that has grown.
// After a crash or an error, call Write before the next Revise, to drop a line that was cut short.
func Revise(path string, line []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return Write(path, line, mode)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() > maxRevisions {
		return Write(path, line, mode)
	}
	if _, err := file.Write(append([]byte{'\n'}, line...)); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(file.Sync())
}

// Latest returns the last revision in a file's content. It passes over one that
// was cut short, since Revise never reported that as written.
func Latest(content []byte) []byte {
	content = bytes.TrimRight(content, "\x00\n")
	if json.Valid(content) {
		return content
	}
	lines := bytes.Split(content, []byte("\n"))
	last := len(lines) - 1
	if last > 0 && !json.Valid(lines[last]) {
		last--
	}
	return lines[last]
}
