package charm

import (
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/juju/errors"
)

const (
	// MaxArchiveSize is the size in bytes of the largest packed charm.
	MaxArchiveSize = 1 << 30

	maxUnpackedSize = 4 << 30
	maxEntries      = 200_000
	maxIndexSize    = 64 << 20
	maxPathLength   = 1024
	// maxLinkHops is Linux's own limit.
	maxLinkHops = 40
)

// entry is a file, directory or symbolic link in a charm.
type entry struct {
	// name is a clean, relative, slash-separated path.
	name   string
	mode   fs.FileMode
	size   uint64
	target string
	open   func() (io.ReadCloser, error)
}

func (e *entry) isLink() bool { return e.mode&fs.ModeSymlink != 0 }

// head returns up to limit bytes from the start of the entry.
func (e *entry) head(limit int64) ([]byte, error) {
	r, err := e.open()
	if err != nil {
		return nil, invalidf("%q: %v", e.name, err)
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, limit))
	if err != nil {
		return nil, invalidf("%q: %v", e.name, err)
	}
	return data, nil
}

func (e *entry) copyTo(w io.Writer) error {
	r, err := e.open()
	if err == nil {
		defer r.Close()
		_, err = io.Copy(w, r)
	}
	return errors.Annotatef(err, "%q", e.name)
}

// tree lists a charm's content, from a directory or an archive alike.
type tree struct {
	entries map[string]*entry
	size    uint64
}

func newTree() *tree { return &tree{entries: make(map[string]*entry)} }

// add records e and the directories above it.
func (t *tree) add(e *entry) error {
	if old, exists := t.entries[e.name]; exists {
		if old.mode.IsDir() && e.mode.IsDir() {
			return nil
		}
		return invalidf("it has more than one %q, or files beneath a link of that name", e.name)
	}
	switch {
	case !e.mode.IsRegular() && !e.mode.IsDir() && !e.isLink():
		return invalidf("%q is a pipe, socket or device\nRemove it, or list it in .jujuignore.", e.name)
	case len(e.name) > maxPathLength || len(e.target) > maxPathLength:
		return invalidf("the path or link %.60q is longer than the limit of %d bytes", e.name, maxPathLength)
	case len(t.entries) >= maxEntries:
		return invalidf("it has more than the limit of 200,000 entries")
	case e.size > maxUnpackedSize-t.size:
		return invalidf("unpacked, it is larger than the limit of 4 GiB")
	}
	t.entries[e.name] = e
	t.size += e.size
	if parent := path.Dir(e.name); parent != "." {
		return t.add(&entry{name: parent, mode: fs.ModeDir | 0o755})
	}
	return nil
}

// sorted puts each directory before its content.
func (t *tree) sorted() []*entry {
	return slices.SortedFunc(maps.Values(t.entries), func(a, b *entry) int { return strings.Compare(a.name, b.name) })
}

func (t *tree) checkLinks() error {
	for _, e := range t.sorted() {
		if !e.isLink() {
			continue
		}
		if _, ok := t.resolve(e.name); !ok {
			return invalidf("%q is a link to %q, which loops or is outside the charm\n"+
				"Replace it with a copy, or list it in .jujuignore.", e.name, e.target)
		}
	}
	return nil
}

// resolve follows links as the kernel would, which a look at each link's text
// cannot: ".." after a link is relative to the link's target. It fails if the
// path leaves the charm. The result need not exist.
func (t *tree) resolve(name string) (resolved string, ok bool) {
	resolved = "."
	pending := strings.Split(name, "/")
	for hops := 0; len(pending) > 0; {
		if pending[0] == ".." && resolved == "." {
			return "", false
		}
		next := path.Join(resolved, pending[0])
		pending = pending[1:]
		e := t.entries[next]
		if e == nil || !e.isLink() {
			resolved = next
			continue
		}
		if hops++; hops > maxLinkHops || e.target == "" || path.IsAbs(e.target) {
			return "", false
		}
		pending = append(strings.Split(e.target, "/"), pending...)
	}
	return resolved, true
}

// file returns the regular file that name leads to, or nil.
func (t *tree) file(name string) *entry {
	resolved, _ := t.resolve(name)
	if e := t.entries[resolved]; e != nil && e.mode.IsRegular() {
		return e
	}
	return nil
}
