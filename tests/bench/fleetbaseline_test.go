//go:build bench

package bench

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/pki"
)

const (
	// dialsAtOnce keeps both ends busy, and the listener's queue short.
	dialsAtOnce = 64
	// snapshotSize and pollSize are about those of a unit's snapshot, and of its call for the next.
	snapshotSize, pollSize = 600, 110
)

// bareFleet is so many websockets to a bare server in another process.
type bareFleet struct {
	server  *exec.Cmd
	orders  io.Writer
	answers *bufio.Scanner
	clients sync.WaitGroup
	// handshakes is how long they took to connect.
	handshakes time.Duration
}

// startBareFleet connects with the keys and TLS settings that agents use. The caller must stop it.
func startBareFleet(c *gc.C, size int) *bareFleet {
	ca, err := pki.NewCA("bench", time.Now())
	c.Assert(err, jc.ErrorIsNil)
	pair, err := ca.IssueServer(time.Now())
	c.Assert(err, jc.ErrorIsNil)
	trust, err := pki.ClientConfig(ca.PEM().Cert)
	c.Assert(err, jc.ErrorIsNil)

	b := &bareFleet{server: exec.Command(build(c, "broadcast"), pair.Cert, pair.Key)}
	b.server.Stderr = os.Stderr
	b.orders, err = b.server.StdinPipe()
	c.Assert(err, jc.ErrorIsNil)
	answers, err := b.server.StdoutPipe()
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(b.server.Start(), jc.ErrorIsNil)
	b.answers = bufio.NewScanner(answers)
	c.Assert(b.answers.Scan(), jc.IsTrue)

	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: &http.Transport{TLSClientConfig: trust}}}
	b.handshakes = uncollected(func() {
		var dialled atomic.Int64
		var dialling sync.WaitGroup
		for range dialsAtOnce {
			dialling.Go(func() {
				for dialled.Add(1) <= int64(size) {
					ws, _, err := websocket.Dial(context.Background(), "wss://"+b.answers.Text(), options) //nolint:bodyclose // Dial owns the body.
					if c.Check(err, jc.ErrorIsNil) {
						b.clients.Go(func() { replyToAll(ws) })
					}
				}
			})
		}
		dialling.Wait()
	})
	return b
}

func replyToAll(ws *websocket.Conn) {
	defer func() { _ = ws.CloseNow() }()
	for ctx, reply := context.Background(), make([]byte, pollSize); ; {
		if _, _, err := ws.Read(ctx); err != nil || ws.Write(ctx, websocket.MessageText, reply) != nil {
			return
		}
	}
}

// broadcast times one message to every client, until the server has every reply.
func (b *bareFleet) broadcast(c *gc.C) time.Duration {
	return uncollected(func() {
		fmt.Fprintln(b.orders, strings.Repeat("x", snapshotSize))
		c.Assert(b.answers.Scan(), jc.IsTrue)
	})
}

func (b *bareFleet) stop() {
	_ = b.server.Process.Kill()
	_ = b.server.Wait()
	b.clients.Wait()
}
