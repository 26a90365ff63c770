package model

import (
	"context"
	"sync"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
)

func (s *provisionerSuite) failBoot(c *gc.C) {
	s.addMachines(c, 1)
	s.start(c)
	s.awaitProvisioned(c, "0")
	report := state.BootReport{Host: "a", Step: "download the agent", Failure: "disk full"}
	c.Assert(s.model.ReportBoot(s.ctx, "0", report), jc.ErrorIsNil)
}

func (s *provisionerSuite) TestRetryReplacesAnInstanceThatFailedToBoot(c *gc.C) {
	s.failBoot(c)
	c.Assert(s.model.RetryProvisioning(s.ctx, "0"), jc.ErrorIsNil)
	s.awaitInstanceStatus(c, "0", status.Running)
	starts := s.cloud.starts()
	c.Assert(starts, gc.HasLen, 2)
	c.Check(errors.Is(s.login(starts[0].InstanceConfig), errors.Unauthorized), jc.IsTrue)
	c.Check(s.login(starts[1].InstanceConfig), jc.ErrorIsNil)
}

func (s *provisionerSuite) TestDeposedControllerReplacesNothing(c *gc.C) {
	s.failBoot(c)
	ended := make(chan struct{})
	end := sync.OnceFunc(func() { close(ended) })
	s.cloud.on("lock 0", func(context.Context) (err error) {
		for deposed := false; !deposed && err == nil; {
			if err = s.model.Responsibility("machine-0").Release(s.ctx); err == nil {
				deposed, err = s.model.Responsibility("machine-7").Claim(s.ctx, state.MaxLease)
			}
		}
		s.cloud.on("unlock 0", func(context.Context) error {
			end()
			return nil
		})
		return err
	})
	c.Assert(s.model.RetryProvisioning(s.ctx, "0"), jc.ErrorIsNil)
	s.receive(c, ended)
	c.Check(s.cloud.running(), jc.DeepEquals, []string{"0"})
	c.Check(s.cloud.starts(), gc.HasLen, 1)
}

func (s *provisionerSuite) TestRemovalDoesNotWaitForAnAgentThatNeverCame(c *gc.C) {
	s.failBoot(c)
	s.destroyMachine(c, "0")
	s.await(c, func(v state.ModelView) bool { return len(v.Machines()) == 0 })
	c.Check(s.cloud.running(), gc.HasLen, 0)
}

func (s *provisionerSuite) TestEnrolledMachineGetsNoInstance(c *gc.C) {
	_, err := s.model.ReserveMachine(s.ctx, state.ReserveArgs{
		Password: password.Random(),
		Nonce:    "reserved",
		Render:   func(agentapi.ProvisioningInfo, string) (string, error) { return "#cloud-config", nil },
	})
	c.Assert(err, jc.ErrorIsNil)
	s.addMachines(c, 1)
	s.start(c)
	s.awaitProvisioned(c, "1")
	s.destroyMachine(c, "0")
	s.await(c, func(v state.ModelView) bool { return len(v.Machines()) == 1 })
	c.Check(s.cloud.starts(), gc.HasLen, 1)
}
