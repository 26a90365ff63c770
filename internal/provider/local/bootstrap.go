package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/provider"
)

// bootstrapLock, in a controller's directory, is locked while bootstrap runs
// and deleted when it succeeds.
const bootstrapLock = "bootstrap.lock"

// Bootstrap implements provider.Provider.
func (Provider) Bootstrap(ctx context.Context, spec provider.Spec, args provider.BootstrapParams) error {
	e, err := openEnviron(spec)
	if err != nil {
		return err
	}
	if err := checkStart(args.StartParams); err != nil {
		return err
	}
	if base := hostBase(); args.Base != "" && args.Base != base {
		return errors.NewNotSupported(nil, fmt.Sprintf(
			"cannot use the base %s: a local machine runs this host's system, which is %s\nLeave out --bootstrap-base.", args.Base, base))
	}
	m := machineIn(e.dir, args.MachineID)
	removeAbandoned(ctx, filepath.Dir(m.controllerDir()), args.Progress)

	args.Progress("Creating the controller's machine")
	lock, err := createController(m.controllerDir(), args.Restoring)
	if err != nil {
		return errors.Annotate(err, "cannot create the controller's directory")
	}
	defer lock.Close()
	instance, err := e.create(m)
	if err != nil {
		return err
	}
	conf, files, err := args.Configure(instance)
	if err != nil {
		return err
	}
	if err := checkPorts(instance.Addresses[0].Value, *conf.Serving, true); err != nil {
		return err
	}
	if err := m.install(args.ToolsDir, conf, instance); err != nil {
		return err
	}

	args.Progress("Initialising the controller's store")
	dataDir := m.paths().DataDir
	for name, content := range files {
		path := filepath.Join(dataDir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return errors.Trace(err)
		}
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return errors.Trace(err)
		}
	}
	if err := m.run(ctx, "bootstrap-state", "--data-dir", dataDir); err != nil {
		return errors.Annotate(err, "cannot initialise the controller's store")
	}

	args.Progress("Starting the controller")
	if err := m.complete(conf, instance); err != nil {
		return err
	}
	if err := m.boot(ctx); err != nil {
		return err
	}
	if err := args.Ready(ctx); err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w%s", err, m.lastLogLines())
	}
	if args.Restoring {
		return nil
	}
	return errors.Trace(os.Remove(filepath.Join(m.controllerDir(), bootstrapLock)))
}

// createController makes the controller's directory and returns its bootstrapLock. A restore takes
// none and gets only the directory, since it has machines that must never pass for abandoned.
func createController(dir string, restoring bool) (*os.File, error) {
	err := os.MkdirAll(dir, 0o700)
	if os.IsNotExist(err) {
		// The last other controller was destroyed just now, and took the parent with it.
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	if restoring {
		return os.Open(dir)
	}
	// It gets its name only once it is locked, so it never looks abandoned.
	lock, err := os.CreateTemp(dir, "")
	if err != nil {
		return nil, err
	}
	if _, err = tryLock(lock); err == nil {
		err = os.Rename(lock.Name(), filepath.Join(dir, bootstrapLock))
	}
	if err != nil {
		_ = lock.Close()
		return nil, err
	}
	return lock, nil
}

// removeAbandoned destroys what remains of bootstraps that were killed
// outright. No client file names them, so nothing else ever would.
func removeAbandoned(ctx context.Context, parent string, progress func(string)) {
	controllers, _ := readDir(parent)
	for _, name := range controllers {
		path := filepath.Join(parent, name, bootstrapLock)
		lock, err := os.Open(path)
		if err != nil {
			continue
		}
		// A bootstrap that succeeds deletes the file before it lets go of it.
		if locked, _ := tryLock(lock); locked && stillAt(lock, path) {
			progress("Removing the remains of an unfinished bootstrap, " + name)
			if err := destroyController(ctx, filepath.Join(parent, name)); err != nil {
				progress(fmt.Sprintf("Leaving %s as it is: %v", name, err))
			}
		}
		_ = lock.Close()
	}
}

// lastLogLines quotes the end of the machine's logs, which are about to be deleted.
func (m machine) lastLogLines() string {
	const count = 5
	var quoted strings.Builder
	for _, path := range []string{agent.LogPath(m.paths().LogDir, m.tag()), m.outputPath()} {
		if data, _ := os.ReadFile(path); len(data) > 0 {
			lines := strings.Split(strings.TrimSpace(string(data)), "\n")
			fmt.Fprintf(&quoted, "\n%s ends with:\n  %s", filepath.Base(path), strings.Join(lines[max(len(lines)-count, 0):], "\n  "))
		}
	}
	return quoted.String()
}
