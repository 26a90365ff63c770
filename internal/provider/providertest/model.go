package providertest

import (
	"strings"

	"github.com/google/uuid"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/cloudconfig/instancecfg"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/names"
)

// StartParams describes a machine, with a new nonce, whose controller never answers.
func StartParams(c *gc.C, controllerUUID, modelUUID, machineID string) provider.StartParams {
	const nobody = "127.0.0.1:1"
	icfg, err := instancecfg.NewInstanceConfig(names.NewControllerTag(controllerUUID), machineID, uuid.NewString(), "", nil, &api.Info{
		Addrs: []string{nobody}, CACert: "certificate", ModelTag: names.NewModelTag(modelUUID), Tag: names.NewMachineTag(machineID), Password: "password",
	})
	c.Assert(err, jc.ErrorIsNil)
	archive := &tools.Tools{Version: version.CurrentBinary(), URL: "https://" + nobody + "/tools", SHA256: strings.Repeat("0", 64), Size: 1}
	c.Assert(icfg.SetTools(tools.List{archive}), jc.ErrorIsNil)
	return provider.StartParams{MachineID: machineID, InstanceConfig: icfg}
}

// model is an Environ under test.
type model struct {
	provider.Environ
	run  *run
	uuid string
}

func (m model) params(machineID string) provider.StartParams {
	args := StartParams(m.run.C, m.run.controller.ControllerUUID, m.uuid, machineID)
	args.InstanceConfig.APIInfo.CACert, args.ToolsDir = m.run.controller.CACert, m.run.Args.BinDir
	return args
}

func (m model) start(args provider.StartParams) cloud.Instance {
	instance, err := m.StartInstance(m.run.ctx, args)
	m.run.Assert(err, jc.ErrorIsNil)
	return instance
}

func (m model) list() []cloud.Instance {
	instances, err := m.Instances(m.run.ctx)
	m.run.Assert(err, jc.ErrorIsNil)
	return instances
}

func (m model) checkHas(instances ...cloud.Instance) {
	m.run.Check(m.list(), jc.DeepEquals, instances)
}
