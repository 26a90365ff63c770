package local

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/atomicfile"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/names"
)

// A running machine's directory cannot move, since its workloads and its mark depend on the path.
// So a migrated model's directory stays where it was made. Its ownerFile names the
// directory of the controller that has it now, where a link leads back to it.
const ownerFile = "owner"

var _ provider.Adopter = Provider{}

// locate returns the real directory of a model, and whether the controller in dir may act on it.
func locate(dir, modelUUID string) (home string, owned bool) {
	home = filepath.Join(dir, modelUUID)
	if target, err := os.Readlink(home); err == nil {
		home = target
	}
	owner, err := os.ReadFile(filepath.Join(home, ownerFile))
	if isAbsent(err) {
		return home, filepath.Dir(home) == dir || !exists(home)
	}
	return home, err == nil && string(owner) == dir
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !isAbsent(err)
}

// Adoptable implements provider.Adopter.
func (Provider) Adoptable(ctx context.Context, from provider.Spec) (ids []string, _ error) {
	if _, err := ownControllerDir(from.Cloud); err != nil {
		return nil, err
	}
	e, err := openEnviron(from)
	if err != nil {
		return nil, err
	}
	instances, err := e.Instances(ctx)
	for _, instance := range instances {
		ids = append(ids, instance.ID)
	}
	return ids, err
}

// Adopt implements provider.Adopter. The model changes hands in the one step that writes ownerFile.
func (Provider) Adopt(_ context.Context, from, to provider.Spec) error {
	source, sourceErr := controllerDir(from.Cloud)
	target, targetErr := controllerDir(to.Cloud)
	if err := cmp.Or(sourceErr, targetErr); err != nil {
		return err
	}
	home, _ := locate(source, to.ModelUUID)
	if !exists(home) {
		// The model has no machines, or an earlier call has done all.
		return nil
	}
	if link := filepath.Join(target, to.ModelUUID); link != home {
		if err := renameio.Symlink(home, link); err != nil {
			return errors.Trace(err)
		}
	}
	if err := atomicfile.Write(filepath.Join(home, ownerFile), []byte(target), 0o600); err != nil {
		return errors.Trace(err)
	}
	if link := filepath.Join(source, to.ModelUUID); link != home {
		return removeAll(link)
	}
	return nil
}

// removeModel deletes the directory of a model whose machines have stopped. If
// it came from a controller that has since been destroyed, the rest of that goes too.
func removeModel(dir, modelUUID string) error {
	home, _ := locate(dir, modelUUID)
	machines, err := listMachines(home)
	for _, m := range machines {
		err = cmp.Or(err, m.releaseAddress())
	}
	if err := cmp.Or(err, removeAll(home)); err != nil {
		return err
	}
	if birthplace := filepath.Dir(home); birthplace != dir {
		// These fail, as they should, while anything else is there.
		_ = os.Remove(filepath.Join(birthplace, addressesDir))
		_ = os.Remove(birthplace)
	}
	return removeAll(filepath.Join(dir, modelUUID))
}

// removeController deletes a controller's directory, but for the models in it that are another's now.
func removeController(dir string) error {
	entries, err := readDir(dir)
	if err != nil {
		return err
	}
	spared := false
	for _, name := range entries {
		home, owned := locate(dir, name)
		switch path := filepath.Join(dir, name); {
		case name == addressesDir:
		case names.IsValidModel(name) && owned:
			err = removeModel(dir, name)
		case names.IsValidModel(name) && home == path:
			spared = true
		default:
			err = removeAll(path)
		}
		if err != nil {
			return err
		}
	}
	if spared {
		return nil
	}
	return removeAll(dir)
}
