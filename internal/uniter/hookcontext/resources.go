package hookcontext

import (
	"context"

	"github.com/juju/errors"
)

// Resource returns the path of a resource, which it fetches if the unit's copy is stale.
func (c *Context) Resource(ctx context.Context, name string) (string, error) {
	ref, declared := c.config.Snapshot.Resources[name]
	switch {
	case !declared:
		return "", errors.Errorf("resource#%s/%s not found: the charm does not declare it", c.config.Application, name)
	case ref.SHA256 == "":
		return "", errors.Errorf("resource#%s/%s not found: nothing has been attached", c.config.Application, name)
	}
	path, err := c.config.FetchResource(ctx, name, ref)
	if err != nil {
		if Unreachable(err) {
			c.config.Interrupt(err)
		}
		return "", err
	}
	return path, c.client.NoteResource(ctx, name, ref.SHA256)
}
