package charm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
)

// MaxResourceSize is the size in bytes of the largest resource.
const MaxResourceSize = 10 << 30

// CheckResource refuses a name that the charm does not declare.
func (m Meta) CheckResource(name string) error {
	if _, declared := m.Resources[name]; declared {
		return nil
	}
	has := "no resources"
	if len(m.Resources) > 0 {
		has = strings.Join(slices.Sorted(maps.Keys(m.Resources)), ", ")
	}
	return errors.NewNotFound(nil, fmt.Sprintf("resource %.64q not found: the charm has %s", name, has))
}
