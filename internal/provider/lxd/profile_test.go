package lxd

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/lxdclient"
)

func (*suite) TestOverlayTouchesOnlyTheCharmsPart(c *gc.C) {
	config, devices := map[string]string{"security.nesting": "true"}, lxdclient.Devices{"root": {"type": "disk"}}
	c.Assert(overlay(config, devices, cloud.Profile{
		Config:  map[string]string{"security.nesting": "false", "linux.kernel_modules": "tun", isControllerKey: "true"},
		Devices: map[string]map[string]string{"root": {"type": "usb"}, "tun": {"type": "unix-char"}},
	}), jc.ErrorIsNil)
	c.Check(config, jc.DeepEquals, map[string]string{
		"security.nesting": "true", "linux.kernel_modules": "tun", profileKey: `{"config":["linux.kernel_modules"],"devices":["tun"]}`,
	})
	c.Check(devices, jc.DeepEquals, lxdclient.Devices{"root": {"type": "disk"}, "tun": {"type": "unix-char"}})

	c.Assert(overlay(config, devices, cloud.Profile{}), jc.ErrorIsNil)
	c.Check(config, jc.DeepEquals, map[string]string{"security.nesting": "true"})
	c.Check(devices, jc.DeepEquals, lxdclient.Devices{"root": {"type": "disk"}})
}
