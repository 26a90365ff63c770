package network_test

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"testing"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/network"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

func (suite) TestParsePortRange(c *gc.C) {
	for text, want := range map[string]string{"80": "80/tcp", "53/UDP": "53/udp", "ICMP": "icmp", "1-65535": "1-65535/tcp", "7-7/tcp": "7/tcp"} {
		ports, err := network.ParsePortRange(text)
		c.Check(err, jc.ErrorIsNil)
		c.Check(ports.String(), gc.Equals, want)
	}
	for _, text := range []string{"", "0", "65536", "-1", "9-8", "1-2-3", "80/", "80/sctp", "8/icmp", "+80", "http"} {
		_, err := network.ParsePortRange(text)
		c.Check(err, gc.NotNil, gc.Commentf("%q", text))
	}
}

func (suite) TestParseCIDR(c *gc.C) {
	for text, want := range map[string]string{
		"10.0.0.5/24":        `.* write 10.0.0.0/24 for the network, or 10.0.0.5/32 for the host`,
		"10.0.0.5":           `.* is not a CIDR .*`,
		"::ffff:1.2.3.4/128": `.* is not a CIDR .*`,
	} {
		_, err := network.ParseCIDR(text)
		c.Check(err, gc.ErrorMatches, want)
	}
}

func (suite) TestOpenRangesAreBounded(c *gc.C) {
	unit := network.UnitPorts{Unit: "web/0", Open: network.Ports{}}
	for port := range uint16(network.MaxPortRanges) {
		unit.Open[network.PortRange{Protocol: network.UDP, From: port + 1, To: port + 1}] = nil
	}
	_, err := unit.Apply(network.PortChange{Range: network.PortRange{Protocol: network.ICMP}})
	c.Check(err, gc.ErrorMatches, `cannot open icmp \(unit "web/0"\): a unit may have at most 1000 port ranges open`)
}

func (suite) TestIngressNeedsBothOpeningAndExposure(c *gc.C) {
	spaces := map[string][]netip.Prefix{"dmz": {netip.MustParsePrefix("10.9.0.0/16")}}
	const all, admin = `"": {"cidrs": ["0.0.0.0/0"]}`, `"admin": {"cidrs": ["10.0.0.0/8"]}`
	for exposed, want := range map[string]string{
		``:                              `map[]`,
		all:                             `map[80/tcp:[0.0.0.0/0] 81/tcp:[0.0.0.0/0] 82/tcp:[0.0.0.0/0]]`,
		admin:                           `map[80/tcp:[10.0.0.0/8] 81/tcp:[10.0.0.0/8]]`,
		all + "," + admin:               `map[80/tcp:[0.0.0.0/0 10.0.0.0/8] 81/tcp:[10.0.0.0/8] 82/tcp:[0.0.0.0/0]]`,
		`"site": {"spaces": ["dmz"]}`:   `map[80/tcp:[10.9.0.0/16] 82/tcp:[10.9.0.0/16]]`,
		`"site": {"spaces": ["empty"]}`: `map[]`,
	} {
		var workload network.Workload
		text := `{"ports": {"80/tcp": null, "81/tcp": ["admin"], "82/tcp": ["site"]}, "exposed": {` + exposed + `}}`
		c.Assert(json.Unmarshal([]byte(text), &workload), jc.ErrorIsNil)
		c.Check(fmt.Sprint(network.IngressFor([]network.Workload{workload}, spaces)), gc.Equals, want, gc.Commentf("%s", exposed))
	}
}
