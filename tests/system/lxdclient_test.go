//go:build system

package system

import (
	"context"
	"os"
	"strings"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/lxdclient"
)

// lxdClientSuite checks the client against the real daemon.
type lxdClientSuite struct{}

var _ = gc.Suite(&lxdClientSuite{})

func lxdClient(c *gc.C) *lxdclient.Client {
	socket, err := lxdclient.FindSocket(os.Getenv)
	c.Assert(err, jc.ErrorIsNil)
	return lxdclient.New(socket)
}

func (*lxdClientSuite) TestInstanceLifeCycle(c *gc.C) {
	ctx, client := context.Background(), lxdClient(c)
	found, err := client.Image(ctx, image)
	c.Assert(err, jc.ErrorIsNil)
	_, err = client.Image(ctx, "no/such@image")
	c.Check(errors.Is(err, errors.NotFound), jc.IsTrue, gc.Commentf("%v", err))

	const name = "client-test"
	spec := lxdclient.NewInstance{Name: name, Source: lxdclient.Source{Fingerprint: found.Fingerprint}}
	c.Assert(client.CreateInstance(ctx, spec), jc.ErrorIsNil)
	c.Check(client.CreateInstance(ctx, spec), gc.ErrorMatches, ".*already exists.*")
	c.Assert(client.StartInstance(ctx, name), jc.ErrorIsNil)

	const file = "/root/it's a file&more"
	c.Assert(client.PushFile(ctx, name, file, 0o600, strings.NewReader("text")), jc.ErrorIsNil)
	data, err := client.ReadFile(ctx, name, file)
	c.Check(err, jc.ErrorIsNil)
	c.Check(string(data), gc.Equals, "text")

	// The command outlasts one wait for its operation.
	result, err := client.Exec(ctx, name, "sh", "-c", `stat -c '%a %U' "$0"; sleep 6; echo oh >&2; exit 3`, file)
	c.Check(err, jc.ErrorIsNil)
	c.Check(result, gc.Equals, lxdclient.Result{Stdout: "600 root\n", Stderr: "oh\n", Code: 3})

	address := addressOf(c, name)
	inside(c, name, "ip link add own0 type bridge; ip address add 10.99.0.1/24 dev own0; ip link set own0 up")
	instance, err := client.Instance(ctx, name)
	c.Assert(err, jc.ErrorIsNil)
	addresses, err := client.Addresses(ctx, instance)
	c.Check(err, jc.ErrorIsNil)
	c.Check(addresses, jc.DeepEquals, []string{address})

	for range 2 {
		c.Check(client.DeleteInstance(ctx, name), jc.ErrorIsNil)
	}
	c.Check(tryLXC("info", name).Code, gc.Equals, 1)
}
