package tests

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

type clientSuite struct{ localSuite }

var _ = gc.Suite(&clientSuite{})

func (s *clientSuite) TestBootstrapsFlagsAndTheGoExample(c *gc.C) {
	credentials := filepath.Join(c.MkDir(), "credentials.yaml")
	c.Assert(os.WriteFile(credentials, []byte("credentials: {local: {ops: {auth-type: userpass, password: hush}}}"), 0o600), jc.ErrorIsNil)
	s.Run(c, "add-credential", "local", "--client", "--file", credentials)
	s.Run(c, "bootstrap", "local", "dev", "--model-default", "allow-unconfined=true", "--config", "max-debug-log-duration=1h",
		"--credential", "ops", "--storage-pool", "name=bulk", "--storage-pool", "type=rootfs")
	c.Check(s.Run(c, "model-config"), gc.Matches, `(?s).*allow-unconfined +controller +true.*`)
	c.Check(s.Run(c, "controller-config", "max-debug-log-duration"), gc.Equals, "1h")
	c.Check(s.Run(c, "show-model"), jc.Contains, "name: ops")
	c.Check(s.Run(c, "storage-pools"), jc.Contains, "bulk")

	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	example := exec.CommandContext(ctx, filepath.Join(rig.Checkout("examples"), "client", "bin", "client"), rig.Checkout("examples"))
	example.Env = append(os.Environ(), "JUJU_DATA="+s.Data, "JUJU_MODEL=", "JUJU_CONTROLLER=")
	output, err := example.CombinedOutput()
	c.Assert(err, jc.ErrorIsNil, gc.Commentf("%s", output))
	c.Check(string(output), gc.Matches, `(?s).*web/0 is serving http://.*greeter says "Hello from Go, gopher"\n`)
	s.Await(c, "the example's model to go", func() bool { return !strings.Contains(s.Run(c, "models"), "go-example") })
}
