package charm

import (
	"archive/zip"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/juju/errors"
)

// unpackers is how many files are written at once. Each waits for the disk,
// which serves many waiters in one go.
const unpackers = 16

// Unpack writes the archive's files into dir, making it if need be, and records
// revision in the file of that name. It replaces what is in the way and leaves
// other files alone, so it can be run again after a crash. When it returns, the
// files are on disk.
func Unpack(archive, dir string, revision int) error {
	return unpacking(archive, func(files *tree) error { return unpack(files, dir, revision) })
}

// unpacking keeps an archive open while write uses its files.
func unpacking(archive string, write func(*tree) error) (err error) {
	defer errors.DeferredAnnotatef(&err, "cannot unpack charm")
	f, size, err := openArchive(archive)
	if err != nil {
		return err
	}
	defer f.Close()
	files, err := zipTree(f, size)
	if err != nil {
		return err
	}
	return write(files)
}

func unpack(files *tree, dir string, revision int) error {
	var p parser
	meta := p.meta(p.file(files, "metadata.yaml"))
	if p.err != nil {
		return p.err
	}
	for _, hook := range meta.Hooks() {
		if script := files.file("hooks/" + hook); script != nil {
			script.mode |= 0o100
		}
	}
	if old := files.entries["revision"]; old == nil || !old.mode.IsDir() {
		files.entries["revision"] = &entry{name: "revision", mode: 0o644, open: func() (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(strconv.Itoa(revision))), nil
		}}
	}

	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return writeTree(root, files)
}

func writeTree(root *os.Root, files *tree) error {
	dirs := []*entry{{name: "."}}
	var rest []*entry
	for _, e := range files.sorted() {
		if !e.mode.IsDir() {
			rest = append(rest, e)
			continue
		}
		dirs = append(dirs, e)
		if info, err := root.Lstat(e.name); err == nil && info.IsDir() {
			continue
		}
		if err := root.RemoveAll(e.name); err != nil {
			return err
		}
		if err := root.Mkdir(e.name, e.mode.Perm()|0o700); err != nil {
			return err
		}
	}
	if err := inParallel(rest, func(e *entry) error { return writeEntry(root, e) }); err != nil {
		return err
	}
	return syncDirs(root, dirs)
}

func syncDirs(root *os.Root, dirs []*entry) error {
	return inParallel(dirs, func(e *entry) error {
		dir, err := root.Open(e.name)
		if err != nil {
			return err
		}
		defer dir.Close()
		return dir.Sync()
	})
}

func writeEntry(root *os.Root, e *entry) error {
	if err := root.RemoveAll(e.name); err != nil {
		return err
	}
	if e.isLink() {
		return root.Symlink(e.target, e.name)
	}
	f, err := root.OpenFile(e.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.mode.Perm()|0o400)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := e.copyTo(f); err != nil {
		return err
	}
	return f.Sync()
}

func inParallel(entries []*entry, do func(*entry) error) error {
	var wg sync.WaitGroup
	errs := make([]error, unpackers)
	for worker := range unpackers {
		wg.Go(func() {
			for i := worker; i < len(entries) && errs[worker] == nil; i += unpackers {
				errs[worker] = do(entries[i])
			}
		})
	}
	wg.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

func openArchive(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, errors.NewNotFound(nil, "no such file or directory")
	} else if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, invalidf("it is not a regular file")
	}
	f, err := os.Open(path)
	return f, info.Size(), err
}

// zipTree lists an archive. The zip reader holds each entry to its declared
// size, so the sum of those bounds what is unpacked.
func zipTree(r io.ReaderAt, size int64) (*tree, error) {
	if size > MaxArchiveSize {
		return nil, archiveTooLarge()
	}
	// The zip reader loads the whole index before its entries can be counted.
	metered := &meteredReader{r: r}
	metered.left.Store(maxIndexSize)
	archive, err := zip.NewReader(metered, size)
	if metered.left.Swap(math.MaxInt64) < 0 {
		return nil, invalidf("its list of entries is larger than the limit of 64 MiB")
	} else if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, invalidf("it is not a .charm file, which is a zip archive, or it is cut short")
	}
	files := newTree()
	for _, f := range archive.File {
		e := &entry{name: path.Clean(f.Name), mode: f.Mode().Type() | f.Mode().Perm()&0o755, size: f.UncompressedSize64, open: f.Open}
		if e.name == "." || e.name == "/" {
			continue
		}
		if !fs.ValidPath(e.name) || strings.Contains(e.name, "\x00") {
			return nil, invalidf("the path %q is outside the charm, or is not text", f.Name)
		}
		if e.isLink() {
			target, err := e.head(maxPathLength + 1)
			if err != nil {
				return nil, err
			}
			e.target = string(target)
		}
		if err := files.add(e); err != nil {
			return nil, err
		}
	}
	return files, files.checkLinks()
}

// meteredReader ends once it has given out a number of bytes.
type meteredReader struct {
	r    io.ReaderAt
	left atomic.Int64
}

func (m *meteredReader) ReadAt(p []byte, offset int64) (int, error) {
	if m.left.Add(-int64(len(p))) < 0 {
		return 0, io.EOF
	}
	return m.r.ReadAt(p, offset)
}
