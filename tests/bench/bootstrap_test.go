//go:build bench

package bench

import (
	"bufio"
	"os/exec"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

type bootstrapSuite struct{ localSuite }

var _ = gc.Suite(&bootstrapSuite{})

func (s *bootstrapSuite) TestBootstrap(c *gc.C) {
	etcd := build(c, "etcd")
	var figures, baselines []time.Duration
	for range 9 {
		figures = append(figures, stopwatch(func() {
			s.bootstrap(c)
			s.Run(c, "status")
		}))
		s.killAll()
		s.SetUpTest(c)
		baselines = append(baselines, untilFirstLine(c, exec.Command(etcd, c.MkDir())))
	}
	reportRatio("`bootstrap local` until `status` answers", median(figures), median(baselines), 2)
}

func untilFirstLine(c *gc.C, cmd *exec.Cmd) time.Duration {
	output, err := cmd.StdoutPipe()
	c.Assert(err, jc.ErrorIsNil)
	taken := stopwatch(func() {
		c.Assert(cmd.Start(), jc.ErrorIsNil)
		c.Check(bufio.NewScanner(output).Scan(), jc.IsTrue)
	})
	c.Assert(cmd.Wait(), jc.ErrorIsNil)
	return taken
}
