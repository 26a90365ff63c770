package agent

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/atomicfile"
	"github.com/grigri-dev/grigri/internal/reissue"
	"github.com/grigri-dev/grigri/names"
)

// The files kept beside agent.conf.
const (
	lastGoodSuffix = ".last-good"
	damagedSuffix  = ".damaged"
)

// Read reads the agent.conf at path.
func Read(path string) (Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Config{}, errors.Annotate(err, "cannot read agent configuration")
	}
	config, err := parse(path, data)
	return config, errors.Trace(err)
}

// Write validates c and atomically replaces its agent.conf, making the agent's
// directory if need be.
func (c Config) Write() error {
	data, err := c.Render()
	if err != nil {
		return errors.Trace(err)
	}
	if err := os.MkdirAll(c.Dir(), 0o755); err != nil {
		return errors.Annotate(err, "cannot write agent configuration")
	}
	// The copy goes first: were it left behind, it could hold only a password
	// that the controller is about to forget.
	path := ConfigPath(c.Paths.DataDir, c.Tag)
	if err := writeFile(path+lastGoodSuffix, data); err != nil {
		return errors.Annotate(err, "cannot write agent configuration")
	}
	return errors.Annotate(writeFile(path, data), "cannot write agent configuration")
}

// Open returns the Agent for tag's agent.conf under dataDir. If that file is
// damaged or missing, Open sets it aside, restores the last good one and tells
// warn. The caller must be the only process that runs this agent.
func Open(dataDir string, tag names.Tag, warn func(format string, args ...any)) (Agent, error) {
	path := ConfigPath(dataDir, tag)
	config, err := Read(path)
	damage := err
	if errors.Is(damage, errors.NotValid) || errors.Is(damage, fs.ErrNotExist) {
		if config, err = Read(path + lastGoodSuffix); err != nil {
			return nil, damage
		}
	}
	if err != nil {
		return nil, errors.Trace(err)
	}
	if config.Tag != tag {
		return nil, invalid("cannot use %s: it belongs to %s, not %s", path, config.Tag, tag)
	}
	if !sameDir(config.Paths.DataDir, dataDir) {
		return nil, invalid("cannot use %s: its datadir is %s\nIf the directory has moved, correct the paths in that file.",
			path, config.Paths.DataDir)
	}
	// A crash in the middle of a write leaves its temporary file, secrets and all.
	leftovers, _ := fs.Glob(os.DirFS(config.Dir()), ".agent.conf*[0-9]")
	for _, name := range leftovers {
		_ = os.Remove(filepath.Join(config.Dir(), name))
	}
	if damage != nil {
		if err := restore(path, config); err != nil {
			return nil, errors.Annotatef(err, "cannot restore %s", path)
		}
		if errors.Is(damage, fs.ErrNotExist) {
			warn("%v; restored the last good configuration", damage)
		} else {
			warn("%v; restored the last good configuration, and kept the other as %s", damage, path+damagedSuffix)
		}
	} else if err := keepCopy(path); err != nil {
		// A full disk is no reason for an agent not to start.
		warn("cannot keep a copy of %s: %v", path, err)
	}
	return New(config), nil
}

func restore(path string, good Config) error {
	damaged, err := os.ReadFile(path)
	if err == nil {
		err = cmp.Or(writeFile(path+damagedSuffix, damaged), salvage(damaged, good))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Trace(err)
	}
	return good.Write()
}

var passwordLine = regexp.MustCompile(`(?m)^apipassword: "?([^"\s]+)`)

// salvage keeps a password that only the damaged file has, for the agent to try
// if the copy's is refused. It never displaces one that an operator delivered.
func salvage(damaged []byte, good Config) error {
	match := passwordLine.FindSubmatch(damaged)
	if _, err := os.Stat(reissue.Path(good.Dir())); err == nil || match == nil || string(match[1]) == good.APIPassword {
		return nil
	}
	return reissue.Offer{Password: string(match[1]), Nonce: good.Nonce}.Write(good.Dir())
}

// keepCopy records a file that Write did not make, such as one edited by hand.
func keepCopy(path string) error { return copyFile(path, path+lastGoodSuffix) }

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return errors.Trace(err)
	}
	if existing, err := os.ReadFile(to); err == nil && bytes.Equal(existing, data) {
		return nil
	}
	return writeFile(to, data)
}

// writeFile replaces a file that only its owner may read.
func writeFile(path string, data []byte) error { return atomicfile.Write(path, data, 0o600) }

func sameDir(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
