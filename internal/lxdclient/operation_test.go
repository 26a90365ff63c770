package lxdclient

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"testing"

	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

// operationSuite has the timings that a real daemon cannot be made to give.
type operationSuite struct{}

var _ = gc.Suite(&operationSuite{})

// create runs CreateInstance against a daemon whose nth report of the operation is report(n).
func create(ctx context.Context, c *gc.C, progress func(string), report func(n int32) string) error {
	socket := filepath.Join(c.MkDir(), "s")
	listener, err := net.Listen("unix", socket)
	c.Assert(err, jc.ErrorIsNil)
	var reports atomic.Int32
	server := http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodPost:
			fmt.Fprint(w, `{"type": "async", "operation": "/1.0/operations/1"}`)
		case http.MethodGet:
			fmt.Fprintf(w, `{"type": "sync", "metadata": %s}`, report(reports.Add(1)))
		default:
			http.Error(w, `{"error": "This operation can't be cancelled"}`, http.StatusBadRequest)
		}
	})}
	defer server.Close()
	go func() { _ = server.Serve(listener) }()
	return New(socket).CreateInstance(ctx, NewInstance{Name: "x", Progress: progress})
}

func (*operationSuite) TestProgressAndFailure(c *gc.C) {
	var shown []string
	err := create(context.Background(), c, func(text string) { shown = append(shown, text) }, func(n int32) string {
		if n == 4 {
			return `{"status_code": 400, "err": "disk full"}`
		}
		return fmt.Sprintf(`{"status_code": 103, "metadata": {"download_progress": "%d%%"}}`, n/2*50)
	})
	c.Check(err, gc.ErrorMatches, `cannot create LXD instance "x": disk full`)
	c.Check(shown, jc.DeepEquals, []string{"0%", "50%"})
}

func (*operationSuite) TestAbandonedChangeIsSeenToItsEnd(c *gc.C) {
	ctx, cancel := context.WithCancel(context.Background())
	var ended atomic.Bool
	err := create(ctx, c, nil, func(n int32) string {
		cancel()
		if n < 5 {
			return `{"status_code": 103}`
		}
		ended.Store(true)
		return `{"status_code": 200}`
	})
	c.Check(err, gc.ErrorMatches, ".*context canceled")
	c.Check(ended.Load(), jc.IsTrue)
}
