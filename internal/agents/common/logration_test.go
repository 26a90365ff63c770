package common

import (
	"bytes"
	"context"
	"io"
	"strings"
	"time"

	"github.com/juju/clock"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

// hookPrints writes lines that each take one second's ration.
func hookPrints(logs *Logs, at time.Time, lines int) {
	const module = "unit.web/0.install"
	for range lines {
		logs.ration.Write(loggo.Entry{Timestamp: at, Module: module, Message: strings.Repeat("x", charmRate-recordOverhead-len(module))})
	}
}

func (*logsSuite) TestFloodIsRationedAndCounted(c *gc.C) {
	const burst = charmBurst / charmRate
	var file bytes.Buffer
	logs, start := NewLogs(&file), time.Now()
	hookPrints(logs, start, burst+100)
	logs.ration.Write(loggo.Entry{Timestamp: start, Module: "juju.worker.uniter", Message: "hook failed"})
	hookPrints(logs, start.Add(2*time.Second), 5)
	hookPrints(logs, start.Add(2*time.Second+noticeInterval), 1)

	var sent []string
	for _, message := range drain(c, logs)[burst:] {
		sent = append(sent, strings.TrimLeft(message, "x"))
	}
	const notice = " were dropped, the last from unit.web/0.install: a charm may log 32 KiB a second"
	c.Check(sent, jc.DeepEquals, []string{"100 log messages (3.1 MiB)" + notice, "hook failed", "", "", "3 log messages (96 KiB)" + notice, ""})
	c.Check(strings.Count(file.String(), "\n"), gc.Equals, burst+len(sent))
}

// hastyClock is the wall clock, but waits a thousandth of the time.
type hastyClock struct{ clock.Clock }

func (h hastyClock) After(d time.Duration) <-chan time.Time { return h.Clock.After(d / 1000) }

func (*logsSuite) TestFloodIsReportedThoughNothingFollowsIt(c *gc.C) {
	logs, hasty, dropped := NewLogs(io.Discard), hastyClock{clock.WallClock}, make(chan int64, 100)
	sender := worker.Go(func(ctx context.Context) error {
		return logs.Send(ctx, hasty, func(_ context.Context, records []agentapi.LogRecord) error {
			for _, record := range records {
				if record.Dropped > 0 {
					dropped <- record.Dropped
				}
			}
			return nil
		})
	})
	defer workertest.CleanKill(c, sender)
	hookPrints(logs, time.Now(), charmBurst/charmRate+7)
	for total := int64(0); total != 7; {
		select {
		case n := <-dropped:
			total += n
		case <-time.After(time.Minute):
			c.Fatalf("%d of 7 were reported", total)
		}
	}
}
