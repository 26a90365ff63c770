package common

import (
	"bytes"
	"context"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

func Test(t *testing.T) { gc.TestingT(t) }

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type logsSuite struct{}

var _ = gc.Suite(&logsSuite{})

// drain returns the messages that a sender delivers as it stops.
func drain(c *gc.C, logs *Logs) (messages []string) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	err := logs.Send(ctx, clock.WallClock, func(ctx context.Context, records []agentapi.LogRecord) error {
		size := 0
		for _, record := range records {
			messages = append(messages, record.Message)
			size += len(record.Message)
		}
		c.Check(size < 2*batchBudget, jc.IsTrue)
		return nil
	})
	c.Assert(err, jc.ErrorIsNil)
	return messages
}

func (*logsSuite) TestLevelsAreReplacedWholeOrNotAtAll(c *gc.C) {
	var file bytes.Buffer
	logs := NewLogs(&file)
	logs.Configure("<root>=WARNING;unit=DEBUG")
	c.Check(logs.Context.Config().String(), gc.Equals, "<root>=WARNING;unit=DEBUG")

	logs.Configure("unit=LOUD")
	c.Check(logs.Context.Config().String(), gc.Equals, "<root>=WARNING;unit=DEBUG")
	c.Check(file.String(), jc.Contains, `cannot apply logging-config "unit=LOUD"`)

	logs.Configure("juju=TRACE")
	c.Check(logs.Context.Config().String(), gc.Equals, "<root>=INFO;juju=TRACE")
}

func (*logsSuite) TestFailedDeliveryKeepsTheRecords(c *gc.C) {
	logs := NewLogs(io.Discard)
	logs.Context.GetLogger("test").Infof("kept")
	err := logs.Send(context.Background(), clock.WallClock, func(context.Context, []agentapi.LogRecord) error {
		return errors.New("down")
	})
	c.Check(err, gc.ErrorMatches, "cannot send logs: down")
	c.Check(drain(c, logs), jc.DeepEquals, []string{"kept"})
	c.Check(drain(c, logs), gc.HasLen, 0)
}

func (*logsSuite) TestSenderStopsThoughTheControllerHangs(c *gc.C) {
	logs := NewLogs(io.Discard)
	logs.Context.GetLogger("test").Infof("kept")
	sender := worker.Go(func(ctx context.Context) error {
		return logs.Send(ctx, clock.WallClock, func(ctx context.Context, _ []agentapi.LogRecord) error {
			<-ctx.Done()
			return ctx.Err()
		})
	})
	workertest.CleanKill(c, sender)
	c.Check(drain(c, logs), jc.DeepEquals, []string{"kept"})
}

func (*logsSuite) TestLargeLogsGoInBoundedBatches(c *gc.C) {
	logs := NewLogs(io.Discard)
	for range 100 {
		logs.Context.GetLogger("test").Infof("%s", strings.Repeat("x", messageLimit+7))
	}
	messages := drain(c, logs)
	c.Assert(messages, gc.HasLen, 100)
	c.Check(messages[99][messageLimit:], gc.Equals, " [7 more bytes]")
}

func (*logsSuite) TestFullBufferDropsTheOldestAndSaysSo(c *gc.C) {
	buffer := newLogBuffer(3 * (recordOverhead + 10))
	write := func(from, to int) {
		for i := from; i < to; i++ {
			buffer.Write(loggo.Entry{Message: strconv.Itoa(i)})
		}
	}
	write(0, 2)
	// These two leave the buffer while they are in flight, and so are not lost.
	inFlight := buffer.peek()
	write(2, 9)
	buffer.discard(inFlight)

	c.Check(drain(c, &Logs{buffer: buffer, ration: newLogRation(io.Discard, buffer)}), jc.DeepEquals, []string{
		"4 log messages were dropped before they could be sent", "6", "7", "8",
	})
}
