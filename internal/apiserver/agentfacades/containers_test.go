package agentfacades_test

import (
	"context"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

type containersSuite struct{}

var _ = gc.Suite(containersSuite{})

func (containersSuite) TestEachProvisionerHasOnlyItsOwnMachines(c *gc.C) {
	ctx, server := context.Background(), apiservertest.StartOn(c, "lxd")
	defer server.Close(c)
	statetest.AddMachine(c, server.Model)
	for _, placement := range []string{"lxd:0", "kvm:0", "lxd:"} {
		_, err := server.Model.AddMachine(ctx, state.MachineArgs{Placement: placement})
		c.Assert(err, jc.ErrorIsNil)
	}
	host := agentapi.NewContainerProvisioner(server.Agent(c, names.NewMachineTag("0")), cloud.LXD).Provisioner
	controller := agentapi.NewProvisioner(server.Open(c, server.ControllerAgentInfo(statetest.ModelUUID)))
	for id, provisioner := range map[string]agentapi.Provisioner{"0/lxd/0": host, "1": controller} {
		tasks, err := provisioner.WatchTasks()(ctx, "")
		c.Check(err, jc.ErrorIsNil)
		c.Check(tasks.Value, jc.DeepEquals, map[string]agentapi.MachineTask{id: {}})
	}

	for _, id := range []string{"0", "1", "1/lxd/0", "0/kvm/0"} {
		instance := cloud.Instance{ID: "x", MachineID: id}
		_, prepared := host.Prepare(ctx, agentapi.PrepareArgs{Machine: id, Password: password.Random(), Nonce: "n"})
		_, sighted := host.RecordSightings(ctx, []agentapi.Sighting{{Instance: instance}})
		for _, err := range []error{
			prepared, sighted, host.SetInstance(ctx, instance), host.EnsureDead(ctx, id), host.MarkForRemoval(ctx, id),
			host.SetInstanceStatus(ctx, id, status.Info{Status: status.Running}),
		} {
			c.Check(err, gc.ErrorMatches, "permission denied.*")
		}
	}
}
