package apiservertest

import (
	"context"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
)

// AddUser adds a user who has admin's password, may log in, and has the given access to a model.
func (s *Server) AddUser(c *gc.C, name, modelUUID string, access state.Access) names.UserTag {
	ctx := context.Background()
	_, err := s.State.AddUser(ctx, state.UserArgs{Name: name, CreatedBy: state.AdminUser, PasswordHash: statetest.AdminHash})
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(s.State.Model(modelUUID).ChangeAccess(ctx, state.AccessChange{User: name, Level: access}), jc.ErrorIsNil)
	return names.NewUserTag(name)
}
