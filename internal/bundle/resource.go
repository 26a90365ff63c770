package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"strconv"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/charm"
)

// ModelResource is the content that an application of a Model has for a resource.
type ModelResource struct {
	SHA256 string `json:"sha256"`
	// Revision is set if it came from Charmhub.
	Revision *int `json:"revision,omitempty"`
}

// changedResources returns those of the application's resources that the model lacks.
func (a *Application) changedResources(ch Charm, existing map[string]ModelResource) (map[string]string, error) {
	changed := map[string]string{}
	for _, name := range sorted(a.Resources) {
		source, current := a.Resources[name], existing[name]
		if err := ch.Meta.CheckResource(name); err != nil {
			return nil, a.Errorf("%v", err)
		}
		var same bool
		if !isNumber(source) {
			hash, err := hashFile(source)
			if err != nil {
				return nil, a.Errorf("cannot read resource %q: %v", name, err)
			}
			same = hash == current.SHA256
		} else if same = current.Revision != nil && strconv.Itoa(*current.Revision) == source; !same && ch.Channel == "" {
			return nil, a.Errorf("resource %q of a local charm needs a path, not a revision", name)
		}
		if !same {
			changed[name] = source
		}
	}
	return changed, nil
}

func hashFile(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > charm.MaxResourceSize) {
		return "", errors.Errorf("%s is not a regular file of at most 10 GiB", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", errors.Trace(err)
	}
	defer file.Close()
	return Hash(file)
}

// Hash returns the SHA-256 by which a Model knows a charm's archive or a resource.
func Hash(content io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), errors.Trace(err)
}
