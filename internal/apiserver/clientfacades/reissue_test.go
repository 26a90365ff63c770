package clientfacades_test

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type reissueSuite struct{ facadeSuite }

var _ = gc.Suite(&reissueSuite{})

func (s *reissueSuite) TestAControllerMachineTakesASuperuser(c *gc.C) {
	const model, args = statetest.ControllerModelUUID, `{"tag":"machine-0","password":"a-password-that-is-long-enough-to-use","nonce":"new"}`
	s.start(c, model)
	superuser := s.conn

	s.conn = s.Open(c, s.Info(model, s.AddUser(c, "keeper", model, state.AdminAccess)))
	s.refused(c, "AgentCredentials.Reissue", `{"tag":"machine-9"}`, "not found: .*")
	s.refused(c, "AgentCredentials.Reissue", args, denied)
	s.Open(c, s.ControllerAgentInfo(model))

	s.conn = superuser
	_, err := s.call("AgentCredentials.Reissue", args)
	c.Assert(err, jc.ErrorIsNil)
	reissued := s.ControllerAgentInfo(model)
	reissued.Password, reissued.Nonce = "a-password-that-is-long-enough-to-use", "new"
	s.Open(c, reissued)
}
