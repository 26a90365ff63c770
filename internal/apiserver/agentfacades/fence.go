package agentfacades

import (
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

// asResponsible returns the model for writes that apply only while the caller holds its lease.
// It has this file to itself so that tests/faults can compile a controller without it.
func asResponsible(c *facade.Context) *state.ModelState { return c.Model.Fenced(c.Caller.Tag.String()) }
