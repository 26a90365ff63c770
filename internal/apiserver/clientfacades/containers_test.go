package clientfacades_test

import (
	"context"
	"maps"
	"slices"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type containersSuite struct{}

var _ = gc.Suite(containersSuite{})

func (containersSuite) TestAddShowAndRemove(c *gc.C) {
	ctx, server := context.Background(), apiservertest.StartOn(c, "lxd")
	defer server.Close(c)
	client := server.Admin(c, statetest.ModelUUID)
	for _, step := range []struct {
		arg  params.AddMachineParams
		want string
	}{
		{params.AddMachineParams{Placement: &params.Placement{Scope: "lxd"}}, "0/lxd/0"},
		{params.AddMachineParams{ContainerType: "lxd", ParentID: "0"}, "0/lxd/1"},
		{params.AddMachineParams{ContainerType: "kvm"}, "1/kvm/0"},
		{params.AddMachineParams{ParentID: "0"}, `.*"" is not a type of container.*`},
		{params.AddMachineParams{Placement: &params.Placement{Scope: "lxd", Directive: "web/0"}}, `.*"web/0" is not a machine id.*`},
		{params.AddMachineParams{Placement: &params.Placement{Scope: "lxc", Directive: "0"}}, `.*Use lxd:0.`},
		{params.AddMachineParams{Constraints: constraints.Value{Container: new("lxd")}}, `.*container=lxd is for units.*`},
	} {
		results, err := client.AddMachines(ctx, step.arg)
		c.Assert(err, jc.ErrorIsNil)
		if results[0].Error != nil {
			results[0].Machine = results[0].Error.Message
		}
		c.Check(results[0].Machine, gc.Matches, "(?s)"+step.want)
	}

	for pattern, want := range map[string][]string{"0": {"0/lxd/0", "0/lxd/1"}, "0/lxd/1": {"0/lxd/1"}} {
		full, err := client.Status(ctx, pattern)
		c.Assert(err, jc.ErrorIsNil)
		c.Check(full.Machines, gc.HasLen, 1)
		c.Check(slices.Sorted(maps.Keys(full.Machines["0"].Containers)), jc.DeepEquals, want)
		c.Check(full.Machines["0"].Containers["0/lxd/1"].InstanceStatus.Info, gc.Equals, "waiting for its host, machine 0, which is pending")
	}

	removal := params.DestroyMachinesParams{MachineTags: []string{"machine-1"}}
	results, err := client.DestroyMachines(ctx, removal)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(results[0].Error.Code, gc.Equals, "machine is hosting containers")
	removal.Force = true
	results, err = client.DestroyMachines(ctx, removal)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(results[0].Info.DestroyedContainers[0].Info.MachineID, gc.Equals, "1/kvm/0")
}
