// Package hoststorage makes the storage that lives on a machine: rootfs, tmpfs and loop.
//
// It owns the directory "storage" in the agent's data directory. An instance's
// data is at NAME/N there, or in the image NAME/N.img, and a charm's own location
// is only a view of it, so detaching loses nothing. It never hides or destroys
// files that it did not make for this model.
package hoststorage

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/atomicfile"
)

const (
	imageSuffix = ".img"
	// ownerSuffix ends the file that names an instance's model. A host that is
	// enrolled again may have retained storage with the same id.
	ownerSuffix = ".owner"
)

// Host is a machine's storage. It is a storageprovisioner.Backend.
type Host struct {
	// Root stands for "/". Under any other, locations are links and nothing is mounted.
	Root      string
	DataDir   string
	ModelUUID string
	Boot      string

	// locating keeps two instances from finding the same location free.
	locating sync.Mutex
}

func (h *Host) home(task agentapi.StorageTask) string {
	return filepath.Join(h.DataDir, "storage", task.ID)
}

func (h *Host) location(task agentapi.StorageTask) string {
	if task.Location == "" {
		return h.home(task)
	}
	return filepath.Join(h.Root, filepath.Join("/", task.Location))
}

func (h *Host) owns(task agentapi.StorageTask) (bool, error) {
	owner, err := os.ReadFile(h.home(task) + ownerSuffix)
	return string(owner) == h.ModelUUID, ignoreAbsent(err)
}

func (h *Host) claim(task agentapi.StorageTask) error {
	if owned, err := h.owns(task); owned || err != nil {
		return err
	}
	home := h.home(task)
	for _, path := range []string{home, home + imageSuffix} {
		if _, err := os.Lstat(path); err == nil {
			return errors.Errorf("%s is left from another model; move it away", path)
		}
	}
	if err := os.MkdirAll(filepath.Dir(home), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(home+ownerSuffix, []byte(h.ModelUUID), 0o644)
}

// Attach makes the storage if need be, and puts it at its location.
func (h *Host) Attach(ctx context.Context, task agentapi.StorageTask) (agentapi.Placed, error) {
	if task.Provider != agentapi.RootfsProvider && h.Root != "/" {
		return agentapi.Placed{}, errors.Errorf("%s storage needs a machine that has its host to itself", task.Provider)
	}
	placed := agentapi.Placed{Path: h.location(task), Boot: h.Boot}
	err := h.claim(task)
	if err != nil {
		return placed, err
	}
	if task.Kind == agentapi.BlockStorage {
		placed.Path, err = attachDevice(ctx, h.home(task)+imageSuffix, task)
		return placed, err
	}
	if err := h.makeFilesystem(ctx, task); err != nil {
		return placed, err
	}
	return placed, h.locate(ctx, task)
}

func (h *Host) makeFilesystem(ctx context.Context, task agentapi.StorageTask) error {
	home := h.home(task)
	if err := os.MkdirAll(home, 0o755); err != nil || task.Provider == agentapi.RootfsProvider {
		return err
	}
	if mounted, err := isMounted(home); mounted || err != nil {
		return err
	}
	if task.Provider == agentapi.TmpfsProvider {
		return run(ctx, "mount", "-t", "tmpfs", "-o", "mode=755,size="+strconv.FormatUint(task.Size, 10)+"m", "tmpfs", home)
	}
	if err := makeImage(ctx, home+imageSuffix, task); err != nil {
		return err
	}
	return run(ctx, "mount", "-o", "loop", home+imageSuffix, home)
}

// locate shows a filesystem at the charm's location, which must be free.
func (h *Host) locate(ctx context.Context, task agentapi.StorageTask) error {
	h.locating.Lock()
	defer h.locating.Unlock()
	home, location := h.home(task), h.location(task)
	if sameFile(home, location) {
		return nil
	}
	if strings.HasPrefix(location+"/", filepath.Join(h.DataDir, "storage")+"/") {
		return errors.Errorf("%s is the agent's own; the charm needs another location", location)
	}
	if err := os.MkdirAll(location, 0o755); err != nil {
		return err
	}
	entries, err := os.ReadDir(location)
	if err != nil {
		return err
	}
	mounted, err := isMounted(location)
	_, notLink := os.Readlink(location)
	switch {
	case err != nil:
		return err
	case mounted || notLink == nil && h.Root != "/":
		return errors.Errorf("%s is taken by other storage", location)
	case len(entries) > 0:
		return errors.Errorf("%s is not empty; move its files away", location)
	case h.Root == "/" && task.ReadOnly:
		return run(ctx, "mount", "-o", "bind,ro", home, location)
	case h.Root == "/":
		return run(ctx, "mount", "-o", "bind", home, location)
	}
	if err := os.Remove(location); err != nil {
		return err
	}
	return os.Symlink(home, location)
}

// Detach takes the storage from its location, and keeps its data.
func (h *Host) Detach(ctx context.Context, task agentapi.StorageTask) error {
	if owned, err := h.owns(task); !owned {
		return err
	}
	home, location := h.home(task), h.location(task)
	if task.Kind == agentapi.BlockStorage {
		return detachDevice(ctx, home+imageSuffix)
	}
	if location != home && sameFile(home, location) {
		if h.Root != "/" {
			return os.Remove(location)
		}
		if err := unmount(ctx, location); err != nil {
			return err
		}
	}
	// A tmpfs has its data only while it is mounted.
	if task.Provider == agentapi.LoopProvider {
		return unmount(ctx, home)
	}
	return nil
}

// Destroy deletes the data of detached storage.
func (h *Host) Destroy(ctx context.Context, task agentapi.StorageTask) error {
	if owned, err := h.owns(task); !owned {
		return err
	}
	home := h.home(task)
	if task.Provider != agentapi.RootfsProvider {
		if err := unmount(ctx, home); err != nil {
			return err
		}
	}
	// Whatever a charm has mounted inside is not ours to delete.
	remove := func() error {
		return run(ctx, "rm", "-rf", "--one-file-system", home, home+imageSuffix, home+imageSuffix+unfinishedSuffix)
	}
	if remove() != nil {
		// Workloads leave read-only directories. If this does not help, the second try says why.
		_ = run(ctx, "find", home, "-xdev", "-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";")
		if err := remove(); err != nil {
			return err
		}
	}
	return os.Remove(home + ownerSuffix)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func ignoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
