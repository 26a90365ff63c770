package reissue_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/reissue"
	"github.com/grigri-dev/grigri/internal/sshclient"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

func (suite) TestScriptWritesOnlyOnTheRightMachine(c *gc.C) {
	dir := filepath.Join(c.MkDir(), "it's $here")
	c.Assert(os.Mkdir(dir, 0o755), jc.ErrorIsNil)
	c.Assert(os.WriteFile(filepath.Join(dir, "agent.conf.last-good"), []byte("model: model-ours\n"), 0o600), jc.ErrorIsNil)
	offer := reissue.Offer{Password: `a'b"%s\n`, Nonce: "$(n)"}
	deliver := func(model string) (string, error) {
		sh := exec.Command("sh")
		sh.Stdin = strings.NewReader(offer.Script(dir, model, sshclient.Quote))
		output, err := sh.CombinedOutput()
		return string(output), err
	}

	output, err := deliver("theirs")
	c.Check(err, gc.NotNil)
	c.Check(output, jc.Contains, "this host is not that machine")
	_, err = reissue.Read(dir)
	c.Check(errors.Is(err, fs.ErrNotExist), jc.IsTrue)

	_, err = deliver("ours")
	c.Assert(err, jc.ErrorIsNil)
	read, err := reissue.Read(dir)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(read, gc.Equals, offer)
	info, err := os.Stat(reissue.Path(dir))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(info.Mode().Perm(), gc.Equals, fs.FileMode(0o600))
}
