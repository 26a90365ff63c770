package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/introspect"
)

// soakedAgent is the agent of a model's machine 0.
type soakedAgent struct{ address, dataDir string }

func (a soakedAgent) dir() string { return filepath.Join(a.dataDir, "agents", "machine-0") }

func (a soakedAgent) get(c *gc.C, path string, into any) {
	body, err := introspect.Get(context.Background(), a.dir(), path)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(json.Unmarshal(body, into), jc.ErrorIsNil)
}

func (a soakedAgent) stacks() []byte {
	body, _ := introspect.Get(context.Background(), a.dir(), introspect.GoroutinesPath)
	return body
}

// files counts what the machine has under its /var.
func (a soakedAgent) files() (n int) {
	_ = filepath.WalkDir(filepath.Join(a.dataDir, "..", ".."), func(string, fs.DirEntry, error) error { n++; return nil })
	return n
}

// workerReport is an engine, a manifold or a nested worker.
type workerReport struct {
	State      string                  `json:"state"`
	StartCount int                     `json:"start-count"`
	RootCause  string                  `json:"root-cause"`
	Manifolds  map[string]workerReport `json:"manifolds"`
	Workers    map[string]workerReport `json:"workers"`
	Report     *workerReport           `json:"report"`
	// Size is the store's.
	Size int `json:"size"`
}

// figure is a quantity that may end up to slack above its baseline.
type figure struct {
	name         string
	value, slack int
}

// reading is the state of both agents at one moment.
type reading struct {
	figures []figure
	pids    [2]int
	// workers lists each worker's state and starts.
	workers   string
	unsettled bool
	// connections counts those that the machine's agent has made.
	connections, storeBytes int
}

func takeReading(c *gc.C, controller, machine soakedAgent) (r reading) {
	for i, agent := range []soakedAgent{controller, machine} {
		var stats introspect.Stats
		var engine workerReport
		agent.get(c, introspect.StatsPath, &stats)
		agent.get(c, introspect.EnginePath, &engine)
		r.noteWorkers("", engine)
		r.pids[i] = stats.PID
		// etcd keeps up to 3,000 recent requests in memory.
		name, heapSlack := "Controller", 6<<10
		if agent == machine {
			name, heapSlack, r.connections = "Machine", 1<<10, engine.Manifolds["api-caller"].StartCount
		} else {
			r.storeBytes = engine.Manifolds["state"].Report.Size
		}
		r.figures = append(r.figures,
			figure{name + ", goroutines", stats.Goroutines, 20},
			figure{name + ", descriptors", stats.Descriptors, 5},
			figure{name + ", heap in KiB", int(stats.HeapBytes >> 10), heapSlack},
			figure{name + ", files", agent.files(), 10},
		)
	}
	r.figures = append(r.figures, figure{"Store in KiB", r.storeBytes >> 10, 128})
	return r
}

func (r *reading) noteWorkers(name string, w workerReport) {
	r.workers += fmt.Sprintln(name, w.State, w.StartCount)
	r.unsettled = r.unsettled || w.State == "starting" || w.State == "stopping" || w.RootCause == "api-caller"
	for _, children := range []map[string]workerReport{w.Manifolds, w.Workers} {
		for _, child := range slices.Sorted(maps.Keys(children)) {
			r.noteWorkers(name+"/"+child, children[child])
		}
	}
	if w.Report != nil {
		r.noteWorkers(name, *w.Report)
	}
}

func (r reading) near(baseline reading) bool {
	return slices.EqualFunc(r.figures, baseline.figures, func(now, before figure) bool { return now.value <= before.value+now.slack })
}

func (r reading) table(baseline reading) string {
	var table strings.Builder
	fmt.Fprintf(&table, "%-24s %9s %9s %9s\n", "", "baseline", "after", "allowed")
	for i, now := range r.figures {
		before := baseline.figures[i].value
		fmt.Fprintf(&table, "%-24s %9d %9d %9d\n", now.name, before, now.value, before+now.slack)
	}
	fmt.Fprintf(&table, "The machine's agent reconnected %d times.\n", r.connections-baseline.connections)
	return table.String()
}
