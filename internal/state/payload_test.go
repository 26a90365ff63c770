package state_test

import (
	"strconv"
	"strings"

	"github.com/juju/errors"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type payloadSuite struct{ fixture }

var _ = gc.Suite(&payloadSuite{})

func (s *payloadSuite) TestPayloadsAreBoundedAndGoWithTheirUnit(c *gc.C) {
	statetest.Deploy(c, s.Model, charmtest.New("web", "payloads: {app: {type: docker}}"), 1)
	register := func(id string, labels ...string) error {
		return s.Model.RegisterPayload(s.ctx, "web/0", agentapi.Payload{Class: "app", Type: "docker", ID: id, Labels: labels})
	}
	s.refused(c, errors.QuotaLimitExceeded, ".*over the limit of 1024 bytes", func() error { return register("a", strings.Repeat("x", 1024)) })
	for i := range 64 {
		ok(c, register(strconv.Itoa(i)))
	}
	s.unchanged(c, func() { ok(c, register("7")) })
	s.refused(c, errors.QuotaLimitExceeded, ".*at most 64 payloads", func() error { return register("more") })

	ok(c, s.Model.DestroyUnit(s.ctx, "web/0", state.Removal{}))
	s.finishUnit(c, "web/0")
	s.view(c, func(v state.ModelView) { c.Check(v.Payloads("web/0"), gc.HasLen, 0) })
}
