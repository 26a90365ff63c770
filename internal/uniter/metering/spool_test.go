package metering_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/uniter/metering"
)

func Test(t *testing.T) { gc.TestingT(t) }

type spoolSuite struct{}

var _ = gc.Suite(&spoolSuite{})

func (*spoolSuite) TestKeepsTheNewestDayAcrossRestartsAndFailedSends(c *gc.C) {
	dir := c.MkDir()
	spool, err := metering.OpenSpool(dir)
	c.Assert(err, jc.ErrorIsNil)
	for i := range 290 {
		// The clock runs backwards, which must not change the order.
		c.Assert(spool.Add(agentapi.MetricBatch{UUID: strconv.Itoa(i), Created: time.Unix(int64(1000-i), 0)}), jc.ErrorIsNil)
	}
	// This one is as a crash might leave it.
	c.Assert(os.WriteFile(filepath.Join(dir, "0"), []byte(`{"uu`), 0o600), jc.ErrorIsNil)
	var seen []string
	for range 2 {
		spool, err = metering.OpenSpool(dir)
		c.Assert(err, jc.ErrorIsNil)
		c.Check(spool.Send(context.Background(), func(_ context.Context, batch agentapi.MetricBatch) error {
			if seen = append(seen, batch.UUID); len(seen)%2 == 0 {
				return io.EOF
			}
			return nil
		}), gc.Equals, io.EOF)
	}
	c.Check(seen, jc.DeepEquals, []string{"2", "3", "3", "4"})
}
