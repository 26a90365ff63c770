package cli

import (
	"context"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

func (s *applicationSuite) TestStatusNamesAMachinesHostAndInterfaces(c *gc.C) {
	id := statetest.AddMachine(c, s.server.Model)
	const mac = "02:00:00:00:00:01"
	c.Assert(s.server.Model.SetMachineAddresses(context.Background(), id, "box", []cloud.Address{
		{Value: "192.0.2.7", Scope: "public", Interface: "eth0", MAC: mac, CIDR: "192.0.2.0/24"},
		{Value: "2001:db8::7", Scope: "public", Interface: "eth0", MAC: mac, CIDR: "2001:db8::/64"},
	}), jc.ErrorIsNil)
	c.Check(s.status(c, "machines", id, "hostname"), gc.Equals, "box")
	c.Check(s.status(c, "machines", id, "network-interfaces"), jc.DeepEquals, map[string]any{
		"eth0": map[string]any{"ip-addresses": []any{"192.0.2.7", "2001:db8::7"}, "mac-address": mac, "is-up": true},
	})
}

func (s *applicationSuite) TestRefreshTakesOnlyTheApplicationsOwnBase(c *gc.C) {
	statetest.Deploy(c, s.server.Model, webCharm(), 1)
	next := webCharm().With("version", "2").Dir(c)
	s.fails(c, exitFailure, `cannot refresh "web" to ubuntu@22.04: an application keeps its base, which is ubuntu@24.04\n.*grigri deploy --base.*`,
		"refresh", "web", "--path", next, "--base", "ubuntu@22.04")
	c.Check(s.status(c, "applications", "web", "charm"), gc.Equals, "local:web-0")
	s.run(c, "refresh", "web", "--path", next, "--base", "ubuntu@24.04/stable")
	c.Check(s.status(c, "applications", "web", "charm"), gc.Equals, "local:web-1")
}

// jubilant always passes a file, which is empty when only the description changes.
func (s *applicationSuite) TestSecretCallsWithPartsLeftOut(c *gc.C) {
	uri := strings.TrimSpace(s.run(c, "add-secret", "login", "password=one"))
	s.run(c, "update-secret", uri, "--info", "new", "--file", writeFile(c, c.MkDir(), "content", "{}\n"))
	shown, id := s.run(c, "show-secret", uri, "--format", "json", "--revision", "1"), strings.TrimPrefix(uri, "secret:")
	c.Check(at(c, shown, id, "revision"), gc.Equals, 1.0)
	c.Check(at(c, shown, id, "description"), gc.Equals, "new")
	c.Check(at(c, shown, id, "content"), gc.IsNil)
}
