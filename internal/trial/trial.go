// Package trial lets a machine's agent try a new version, and go back.
//
// The link through which the service manager starts the agent stays on the old
// version throughout a trial. The old jujud runs the new one as its child, and
// takes over again if that ends or falls silent, so going back needs nothing of
// the new one. Moving the link is what ends a trial in success.
//
// The record of a trial, and the words that pass from child to parent, are
// shared by two releases. They may only gain optional parts.
package trial

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/atomicfile"
	"github.com/grigri-dev/grigri/names"
)

// ErrRestart ends an agent so that its service manager starts it again.
const ErrRestart = errors.ConstError("the agent must restart")

// Record describes a trial.
type Record struct {
	// Attempt is the controller's name for the upgrade.
	Attempt string         `json:"attempt"`
	From    version.Binary `json:"from"`
	To      version.Binary `json:"to"`
	// Timeout is how long the new version may go without being healthy.
	Timeout time.Duration `json:"timeout"`
	// Starts counts the runs of the new version that did not end in order.
	Starts int `json:"starts,omitempty"`
	// Failure says why the old version has taken over again.
	Failure string `json:"failure,omitempty"`
	// Saved is what going back restores.
	Saved []savedFile `json:"saved,omitempty"`
}

type savedFile struct {
	Path    string      `json:"path"`
	Absent  bool        `json:"absent,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	Content []byte      `json:"content,omitempty"`
}

// Machine is the files of one machine's agent.
type Machine struct {
	DataDir string
	Tag     names.Tag
}

// Of returns the Machine whose agent has the given configuration.
func Of(config agent.Config) Machine { return Machine{DataDir: config.Paths.DataDir, Tag: config.Tag} }

func (m Machine) path() string { return filepath.Join(agent.Dir(m.DataDir, m.Tag), "upgrade.json") }

// Record returns the trial that is under way or has failed. With none, it is zero.
func (m Machine) Record() (Record, error) {
	var record Record
	data, err := os.ReadFile(m.path())
	if errors.Is(err, fs.ErrNotExist) {
		return record, nil
	} else if err == nil {
		err = json.Unmarshal(data, &record)
	}
	return record, errors.Annotatef(err, "cannot read %s", m.path())
}

func (m Machine) write(record Record) error {
	data, err := json.Marshal(record)
	if err == nil {
		err = atomicfile.Write(m.path(), data, 0o600)
	}
	return errors.Annotate(err, "cannot record the upgrade")
}

// Begin has the agent's next start try a version whose binaries are in place.
func (m Machine) Begin(attempt string, to version.Binary, timeout time.Duration) error {
	record := Record{Attempt: attempt, From: version.CurrentBinary(), To: to, Timeout: timeout}
	return m.save(record, agent.ConfigPath(m.DataDir, m.Tag))
}

// Retry begins a failed trial again, and reports whether there was one.
func (m Machine) Retry() (bool, error) {
	record, err := m.Record()
	if err != nil || record.From != version.CurrentBinary() {
		return false, err
	}
	return true, m.Begin(record.Attempt, record.To, record.Timeout)
}

// save adds files to the record, unless it has an earlier state of them, and writes it.
func (m Machine) save(record Record, paths ...string) error {
	for _, path := range paths {
		if slices.ContainsFunc(record.Saved, func(f savedFile) bool { return f.Path == path }) {
			continue
		}
		file := savedFile{Path: path}
		info, err := os.Stat(path)
		if err == nil {
			file.Mode = info.Mode().Perm()
			file.Content, err = os.ReadFile(path)
		}
		if file.Absent = errors.Is(err, fs.ErrNotExist); err != nil && !file.Absent {
			return errors.Annotate(err, "cannot keep a copy for going back")
		}
		record.Saved = append(record.Saved, file)
	}
	return m.write(record)
}

// restore puts back the saved files.
func (m Machine) restore(record Record) error {
	confPath := agent.ConfigPath(m.DataDir, m.Tag)
	latest, latestErr := agent.Read(confPath)
	for _, file := range record.Saved {
		var err error
		switch {
		case file.Absent:
			err = os.RemoveAll(file.Path)
		case file.Path == confPath && latestErr == nil:
			err = restoreConfig(file, latest)
		default:
			err = atomicfile.Write(file.Path, file.Content, file.Mode)
		}
		if err != nil {
			return errors.Annotatef(err, "cannot restore %s", file.Path)
		}
	}
	return nil
}

// restoreConfig keeps what the controller has agreed to since the trial began,
// without which the agent might not get in again.
func restoreConfig(saved savedFile, latest agent.Config) error {
	readable := saved.Path + ".restoring"
	defer os.Remove(readable)
	if err := os.WriteFile(readable, saved.Content, saved.Mode); err != nil {
		return errors.Trace(err)
	}
	config, err := agent.Read(readable)
	if err != nil {
		return errors.Trace(err)
	}
	config.APIPassword, config.OldPassword = latest.APIPassword, latest.OldPassword
	config.APIAddresses, config.CACert, config.Serving = latest.APIAddresses, latest.CACert, latest.Serving
	return errors.Trace(config.Write())
}

// installed reports whether the service manager starts the given version.
func (m Machine) installed(v version.Binary) bool {
	target, _ := os.Readlink(agent.ToolsDir(m.DataDir, m.Tag))
	return filepath.Base(target) == v.String()
}

func (m Machine) install(v version.Binary) error {
	link := agent.ToolsDir(m.DataDir, m.Tag)
	if err := renameio.Symlink(v.String(), link); err != nil {
		return errors.Trace(err)
	}
	return atomicfile.SyncDir(filepath.Dir(link))
}

// Forget deletes the record of a trial that is over, and the binaries of no
// further use. A controller starts local machines with the previous version's
// until their models are upgraded, so those stay.
func (m Machine) Forget(record Record) error {
	dir := filepath.Dir(agent.ToolsDir(m.DataDir, m.Tag))
	entries, err := os.ReadDir(dir)
	if err != nil {
		return errors.Annotate(err, "cannot list the agent's binaries")
	}
	kept := m.installed(record.To)
	for _, entry := range entries {
		v, err := version.ParseBinary(entry.Name())
		if unused := kept && v != record.From && v != record.To || !kept && v == record.To; err != nil || !unused {
			continue
		}
		if err := os.RemoveAll(filepath.Join(dir, entry.Name())); err != nil {
			return errors.Annotate(err, "cannot remove unused binaries")
		}
	}
	return errors.Annotate(os.RemoveAll(m.path()), "cannot remove the record of the upgrade")
}
