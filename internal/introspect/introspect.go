// Package introspect lets an operator on a machine look inside its agent's process.
//
// The server speaks HTTP on a socket that only the agent's user can open. It runs
// beside the engine and not in it, so it answers while the controller is down and
// while the engine is stuck stopping. It changes nothing.
package introspect

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/privatesocket"
)

// What Get can ask for.
const (
	// EnginePath is the engine's report, as JSON.
	EnginePath = "/engine"
	// StatsPath is Stats, as JSON.
	StatsPath = "/stats"
	// GoroutinesPath is the goroutines' stacks, as text.
	GoroutinesPath = "/goroutines"
	// HeapPath is a profile for "go tool pprof".
	HeapPath = "/heap"
	// CPUPath, with a query such as ?duration=30s, is another.
	CPUPath = "/cpu"
)

// Stats are the figures that grow when a process leaks.
type Stats struct {
	PID         int `json:"pid"`
	Goroutines  int `json:"goroutines"`
	Descriptors int `json:"descriptors"`
	// HeapBytes is what is in use straight after a garbage collection.
	HeapBytes uint64 `json:"heap-bytes"`
}

func socketDir(agentDir string) string { return filepath.Join(agentDir, "introspect") }

// Serve answers for the agent in agentDir until stop is called.
func Serve(agentDir string, engine dependency.Reporter, clk clock.Clock) (stop func(), err error) {
	listener, err := privatesocket.Listen(socketDir(agentDir))
	if err != nil {
		return nil, errors.Annotate(err, `cannot listen for "jujud introspect"`)
	}
	mux := http.NewServeMux()
	handle := func(path string, answer func(io.Writer, *http.Request) error) {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			if err := answer(w, r); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	handle(EnginePath, func(w io.Writer, _ *http.Request) error { return json.NewEncoder(w).Encode(engine.Report()) })
	handle(StatsPath, writeStats)
	handle(GoroutinesPath, func(w io.Writer, _ *http.Request) error { return pprof.Lookup("goroutine").WriteTo(w, 1) })
	handle(HeapPath, func(w io.Writer, _ *http.Request) error {
		runtime.GC()
		return pprof.WriteHeapProfile(w)
	})
	handle(CPUPath, func(w io.Writer, r *http.Request) error { return profileCPU(w, r, clk) })

	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = server.Serve(listener)
	}()
	return func() {
		server.Close()
		<-done
	}, nil
}

func writeStats(w io.Writer, _ *http.Request) error {
	descriptors, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return errors.Annotate(err, "cannot count descriptors")
	}
	// The second collection frees what the first took out of pools.
	runtime.GC()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return json.NewEncoder(w).Encode(Stats{os.Getpid(), runtime.NumGoroutine(), len(descriptors), memory.HeapAlloc})
}

func profileCPU(w io.Writer, r *http.Request, clk clock.Clock) error {
	duration, err := time.ParseDuration(r.FormValue("duration"))
	if err != nil {
		return errors.Trace(err)
	}
	if pprof.StartCPUProfile(w) != nil {
		return errors.New("another CPU profile is being taken")
	}
	defer pprof.StopCPUProfile()
	timer := clk.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.Chan():
	case <-r.Context().Done():
	}
	return nil
}

// Get asks the agent in agentDir for one of the paths.
func Get(ctx context.Context, agentDir, path string) ([]byte, error) {
	conn, err := privatesocket.Dial(socketDir(agentDir))
	if errors.Is(err, os.ErrPermission) {
		return nil, errors.New("permission denied\nRun this as the agent's user, which on a real host is root.")
	} else if err != nil {
		return nil, errors.New("it is not running\nIts log says why it stopped.")
	}
	defer conn.Close()
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return conn, nil },
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://agent"+path, nil)
	if err != nil {
		return nil, errors.Trace(err)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Errorf("it did not answer: %v", errors.Unwrap(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(strings.TrimSpace(string(body)))
	}
	return body, errors.Trace(err)
}
