package charm

import (
	"archive/zip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"
	ignore "github.com/sabhiram/go-gitignore"

	"github.com/grigri-dev/grigri/internal/yamlin"
)

// Pack checks the charm in dir and writes it to w as a .charm file. The same
// content always gives the same bytes.
func Pack(dir string, w io.Writer) error {
	return errors.Annotatef(pack(dir, w), "cannot pack charm %q", dir)
}

func pack(dir string, w io.Writer) error {
	files, err := dirTree(dir)
	if err != nil {
		return err
	}
	if _, err := load(files); err != nil {
		return err
	}
	archive := zip.NewWriter(&limitedWriter{w: w, left: MaxArchiveSize})
	for _, e := range files.sorted() {
		if err := packEntry(archive, e); err != nil {
			return err
		}
	}
	return archive.Close()
}

func packEntry(archive *zip.Writer, e *entry) error {
	header := &zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}
	header.SetMode(e.mode)
	if e.mode.IsDir() {
		header.Name += "/"
	}
	w, err := archive.CreateHeader(header)
	switch {
	case err != nil || e.mode.IsDir():
		return err
	case e.isLink():
		_, err := io.WriteString(w, e.target)
		return err
	}
	return e.copyTo(w)
}

type limitedWriter struct {
	w    io.Writer
	left int64
}

func (l *limitedWriter) Write(p []byte) (int, error) {
	if l.left -= int64(len(p)); l.left < 0 {
		return 0, archiveTooLarge()
	}
	return l.w.Write(p)
}

func archiveTooLarge() error { return invalidf("packed, it is larger than the limit of 1 GiB") }

// dirTree lists what is packed from dir.
func dirTree(dir string) (*tree, error) {
	ignored, err := ignoreRules(dir)
	if err != nil {
		return nil, err
	}
	files := newTree()
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case d.IsDir() && ignored.MatchesPath(name+"/"):
			return fs.SkipDir
		case !d.IsDir() && ignored.MatchesPath(name):
			return nil
		}
		e, err := dirEntry(filepath.Join(dir, name), name, d)
		if err != nil {
			return err
		}
		return files.add(e)
	})
	if err != nil {
		return nil, err
	}
	return files, files.checkLinks()
}

func dirEntry(path, name string, d fs.DirEntry) (*entry, error) {
	info, err := d.Info()
	if err != nil {
		return nil, err
	}
	e := &entry{name: name, mode: d.Type() | 0o644, open: func() (io.ReadCloser, error) { return os.Open(path) }}
	if info.Mode()&0o100 != 0 {
		e.mode |= 0o111
	}
	if e.isLink() {
		e.target, err = os.Readlink(path)
	} else if e.mode.IsRegular() {
		e.size = uint64(info.Size())
	}
	return e, err
}

func ignoreRules(dir string) (*ignore.GitIgnore, error) {
	data, err := os.ReadFile(filepath.Join(dir, ".jujuignore"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text, err := yamlin.DecodeText(".jujuignore", data)
	if err != nil {
		return nil, err
	}
	rules := []string{".git", ".svn", ".hg", ".bzr", ".tox", ".jujuignore", "/build/"}
	return ignore.CompileIgnoreLines(append(rules, strings.Split(string(text), "\n")...)...), nil
}
