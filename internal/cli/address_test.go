package cli

import (
	"context"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type addressSuite struct{ withController }

var _ = gc.Suite(&addressSuite{})

func (s *addressSuite) TestSetMachineAddress(c *gc.C) {
	statetest.AddMachine(c, s.server.Model)
	s.run(c, "set-machine-address", "0", "--public-address", "web.example.com")
	s.run(c, "set-machine-address", "0", "--private-address", "10.0.0.5")
	c.Check(s.status(c, "machines", "0", "dns-name"), gc.Equals, "web.example.com")
	s.run(c, "set-machine-address", "0", "--public-address", "")
	c.Check(s.status(c, "machines", "0", "dns-name"), gc.Equals, "10.0.0.5")

	s.fails(c, 2, "want --public-address or --private-address.*", "set-machine-address", "0")
	s.fails(c, 2, ".*with no port or prefix length.*", "set-machine-address", "0", "--public-address", "10.0.0.5:80")
	s.fails(c, 1, ".*machine 7 not found", "set-machine-address", "7", "--public-address", "10.0.0.5")
}

func (s *addressSuite) TestClientLearnsTheControllersAddressesAndKeepsTheOneThatWorks(c *gc.C) {
	s.run(c, "set-machine-address", "0", "-m", "controller", "--public-address", "127.0.0.77")
	s.run(c, "status")
	files, err := clientstore.Store{Dir: s.env["JUJU_DATA"]}.Read(context.Background())
	c.Assert(err, jc.ErrorIsNil)
	controller, err := files.Controller("test")
	c.Assert(err, jc.ErrorIsNil)
	c.Check(controller.APIAddresses, jc.DeepEquals, []string{s.server.Addr, "127.0.0.77:17070", "127.0.0.1:17070"})
}
