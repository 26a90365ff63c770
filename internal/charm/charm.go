// Package charm reads, checks, packs and unpacks charms.
//
// A directory and the archive packed from it pass the same checks and give the
// same Charm. No path or link in an accepted charm leads out of it, and its
// size is bounded. A Charm is plain data, and is stored as JSON. Errors about
// a charm's content satisfy errors.NotValid.
package charm

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

// Charm is what a charm's files declare.
type Charm struct {
	Meta       Meta          `json:"meta"`
	Config     Config        `json:"config,omitzero"`
	Actions    Actions       `json:"actions,omitempty"`
	Manifest   Manifest      `json:"manifest,omitzero"`
	LXDProfile cloud.Profile `json:"lxd-profile,omitzero"`
	Metrics    Metrics       `json:"metrics,omitempty"`
	// Revision and Version are the content of the files of those names, if any.
	Revision int    `json:"revision,omitempty"`
	Version  string `json:"version,omitempty"`
}

// Read reads a charm directory or a .charm file, whichever is at path.
func Read(path string) (*Charm, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return ReadDir(path)
	}
	return ReadArchive(path)
}

// ReadDir reads and checks the charm that Pack would make from dir.
func ReadDir(dir string) (*Charm, error) {
	files, err := dirTree(dir)
	if err != nil {
		return nil, errors.Annotatef(err, "cannot read charm %q", dir)
	}
	ch, err := load(files)
	return ch, errors.Annotatef(err, "cannot read charm %q", dir)
}

// ReadArchive reads and checks the .charm file at path.
func ReadArchive(path string) (*Charm, error) {
	f, size, err := openArchive(path)
	if err != nil {
		return nil, errors.Annotatef(err, "cannot read charm %q", path)
	}
	defer f.Close()
	ch, err := readZip(f, size)
	return ch, errors.Annotatef(err, "cannot read charm %q", path)
}

// ReadZip is ReadArchive for an upload: its errors name no path.
func ReadZip(r io.ReaderAt, size int64) (*Charm, error) {
	ch, err := readZip(r, size)
	return ch, errors.Annotate(err, "cannot read charm")
}

func readZip(r io.ReaderAt, size int64) (*Charm, error) {
	files, err := zipTree(r, size)
	if err != nil {
		return nil, err
	}
	ch, err := load(files)
	if err != nil {
		return nil, err
	}
	// Damage is found now, and not by each unit that unpacks the archive.
	for _, e := range files.sorted() {
		if e.mode.IsRegular() {
			if err := e.copyTo(io.Discard); err != nil {
				return nil, invalidf("the archive is damaged: %v", err)
			}
		}
	}
	return ch, nil
}

func load(files *tree) (*Charm, error) {
	if err := checkBuilt(files); err != nil {
		return nil, err
	}
	var ch Charm
	var p parser
	ch.Meta = p.meta(p.file(files, "metadata.yaml"))
	ch.Config = p.config(p.file(files, "config.yaml"))
	ch.Actions = p.actions(p.file(files, "actions.yaml"), ch.Meta.Name)
	ch.Manifest = p.manifest(p.file(files, "manifest.yaml"))
	ch.LXDProfile = p.lxdProfile(p.file(files, "lxd-profile.yaml"))
	ch.Metrics = p.metrics(p.file(files, metricsFile))
	ch.Version = p.firstLine(files, "version")
	if text := p.firstLine(files, "revision"); text != "" {
		revision, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			p.fail(invalidf("revision: want a whole number, got %.60q", text))
		}
		ch.Revision = int(revision)
	}
	if p.err != nil {
		return nil, p.err
	}
	if err := checkEntryPoints(files, ch.Meta); err != nil {
		return nil, err
	}
	return &ch, nil
}

func checkBuilt(files *tree) error {
	hasMeta := files.file("metadata.yaml") != nil
	hasEntryPoint := files.file("dispatch") != nil
	nested := ""
	for _, e := range files.sorted() {
		hasEntryPoint = hasEntryPoint || path.Dir(e.name) == "hooks"
		if path.Base(e.name) == "metadata.yaml" && strings.Count(e.name, "/") == 1 {
			nested = e.name
		}
	}
	switch {
	case files.file("charmcraft.yaml") != nil && (!hasMeta || !hasEntryPoint):
		return invalidf("it is a source tree that has not been built\n" +
			`Run "charmcraft pack" in it, and deploy the .charm file that this makes.`)
	case hasMeta:
		return nil
	case nested != "":
		return invalidf("it has no metadata.yaml at its top level, but has %q\nUse that folder as the charm.", nested)
	}
	return invalidf("it has no metadata.yaml")
}

// checkEntryPoints finds the scripts that the kernel would refuse with an
// error that hides the cause.
func checkEntryPoints(files *tree, meta Meta) error {
	if _, exists := files.entries["dispatch"]; exists {
		dispatch := files.file("dispatch")
		if dispatch == nil {
			return invalidf("dispatch is not a file, or is a link to a file that the charm lacks")
		}
		if dispatch.mode&0o100 == 0 {
			return invalidf("dispatch is not executable\nRun \"chmod +x dispatch\" in the charm's directory.")
		}
		return checkScript(dispatch)
	}
	for _, hook := range meta.Hooks() {
		if script := files.file("hooks/" + hook); script != nil {
			if err := checkScript(script); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkScript(script *entry) error {
	head, err := script.head(256)
	if err != nil {
		return err
	}
	if text, _ := yamlin.DecodeText(script.name, head); bytes.HasPrefix(text, []byte("#!")) && head[0] != '#' {
		return invalidf("%q starts with a byte-order mark, and so cannot run\nSave it as UTF-8 without one.", script.name)
	}
	line, _, _ := bytes.Cut(head, []byte("\n"))
	if bytes.HasSuffix(line, []byte("\r")) && !bytes.Contains(line, []byte{0}) {
		return invalidf("%q has Windows (CRLF) line endings, and so cannot run\nSave it with LF line endings.", script.name)
	}
	return nil
}

func invalidf(format string, args ...any) error {
	return errors.NewNotValid(nil, fmt.Sprintf(format, args...))
}
