//go:build clients

package clients

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	jc "github.com/juju/testing/checkers"
	"go.yaml.in/yaml/v3"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

func Test(t *testing.T) {
	if os.Getenv("GRIGRI_BIN") == "" {
		t.Fatal(`run these tests with "make test-clients"`)
	}
	gc.TestingT(t)
}

type jujulibSuite struct{ rig.Operator }

var _ = gc.Suite(&jujulibSuite{})

func (s *jujulibSuite) SetUpTest(c *gc.C) {
	s.Operator = rig.Operator{Bin: os.Getenv("GRIGRI_BIN"), Data: c.MkDir()}
	s.Run(c, "bootstrap", "local", "js", "--config", "allow-unconfined=true")
}

func (s *jujulibSuite) TearDownTest(c *gc.C) { s.Run(c, "kill-controller", "js", "--no-prompt") }

// entry returns the controller's entry in a client file.
func (s *jujulibSuite) entry(c *gc.C, file string) map[string]any {
	data, err := os.ReadFile(filepath.Join(s.Data, file))
	c.Assert(err, jc.ErrorIsNil)
	var content struct{ Controllers map[string]map[string]any }
	c.Assert(yaml.Unmarshal(data, &content), jc.ErrorIsNil)
	return content.Controllers["js"]
}

func (s *jujulibSuite) TestFromLoginToRemoval(c *gc.C) {
	// jujulib cannot upload a charm, so it deploys one that the model already has.
	s.Run(c, "deploy", rig.Checkout("examples", "greeter"))
	input, err := json.Marshal(map[string]any{"controller": s.entry(c, "controllers.yaml"), "account": s.entry(c, "accounts.yaml")})
	c.Assert(err, jc.ErrorIsNil)

	ctx, cancel := context.WithTimeout(context.Background(), 2*rig.Patience)
	defer cancel()
	node := exec.CommandContext(ctx, "node", filepath.Join("testdata", "jujulib.js"))
	node.Stdin = bytes.NewReader(input)
	output, err := node.CombinedOutput()
	c.Assert(err, jc.ErrorIsNil, gc.Commentf("%s\n%s", output, s.Try("status")))
	c.Check(string(output), jc.HasSuffix, "finished\n")
}
