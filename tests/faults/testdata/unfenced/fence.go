package agentfacades

import (
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

// asResponsible has no fence. Only overlay.json puts it in a build, so no flag or tag of a release can.
func asResponsible(c *facade.Context) *state.ModelState { return c.Model }
