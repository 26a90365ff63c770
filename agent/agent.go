package agent

import (
	"os"
	"reflect"
	"sync"

	"github.com/juju/errors"
)

// Agent gives workers their agent's configuration. It is safe for concurrent use.
type Agent interface {
	// CurrentConfig returns a copy of the configuration.
	CurrentConfig() Config
	// ChangeConfig lets change edit a copy, and makes the result current once
	// it is on disk. On an error nothing changes.
	ChangeConfig(change func(*Config) error) error
	// Changed returns a channel that the next change closes. To miss none, call
	// it before CurrentConfig.
	Changed() <-chan struct{}
}

// New returns an Agent that starts from config and writes its changes to
// agent.conf. Only one may be in use for each file.
func New(config Config) Agent {
	return &fileAgent{config: config.Clone(), changed: make(chan struct{})}
}

type fileAgent struct {
	// writing orders changes, so that readers need not wait for the disk.
	writing sync.Mutex

	mu      sync.Mutex
	config  Config
	changed chan struct{}
}

func (a *fileAgent) CurrentConfig() Config {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.config.Clone()
}

func (a *fileAgent) Changed() <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.changed
}

func (a *fileAgent) ChangeConfig(change func(*Config) error) error {
	a.writing.Lock()
	defer a.writing.Unlock()

	before, after := a.CurrentConfig(), a.CurrentConfig()
	if err := change(&after); err != nil {
		return errors.Trace(err)
	}
	if reflect.DeepEqual(before, after) {
		return nil
	}
	if after.Tag != before.Tag || after.Paths.DataDir != before.Paths.DataDir {
		return invalid("cannot change the tag or data directory of %s", before.Tag)
	}
	if err := after.Write(); err != nil {
		return errors.Trace(err)
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	a.config = after.Clone()
	close(a.changed)
	a.changed = make(chan struct{})
	return nil
}

// SetCanUninstall lets a machine agent remove itself when it terminates. Call
// it only on the controller's word that the machine is dead. It does nothing
// for a unit, which must leave its machine intact.
func SetCanUninstall(a Agent) error {
	config := a.CurrentConfig()
	if !config.isMachine() {
		return nil
	}
	return errors.Annotate(writeFile(UninstallMarkerPath(config.Paths.DataDir), nil), "cannot write the uninstall marker")
}

// CanUninstall reports whether a is a machine agent that has the uninstall marker.
func CanUninstall(a Agent) bool {
	config := a.CurrentConfig()
	_, err := os.Stat(UninstallMarkerPath(config.Paths.DataDir))
	return err == nil && config.isMachine()
}
