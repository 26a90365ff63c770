package tests

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// soakSuite looks for leaks in a controller and a machine's agent that never restart. "make soak" gives it many cycles.
type soakSuite struct {
	localSuite
	controller, machine soakedAgent
	// The controller's connection stays, for changing its addresses. The model's is made in each cycle.
	controllerModel *api.Conn
	modelUUID       string
	cycles          int
}

var _ = gc.Suite(&soakSuite{})

// soakCharm calls the tools that write to the controller.
var soakCharm = map[string]string{
	"metadata.yaml":              "name: soak\nsummary: s\ndescription: d\npeers: {ring: {interface: ring}}\n",
	"hooks/install":              "#!/bin/sh\njuju-log installing\nstate-set installed=yes\n",
	"hooks/ring-relation-joined": "#!/bin/sh\nrelation-set met=yes\nstatus-set active\n",
}

func writeCharm(c *gc.C, files map[string]string) string {
	dir := c.MkDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		c.Assert(os.MkdirAll(filepath.Dir(path), 0o755), jc.ErrorIsNil)
		c.Assert(os.WriteFile(path, []byte(content), 0o755), jc.ErrorIsNil)
	}
	return dir
}

func (s *soakSuite) TestBackNearTheBaseline(c *gc.C) {
	cycles, err := strconv.Atoi(cmp.Or(os.Getenv("GRIGRI_SOAK_CYCLES"), "3"))
	c.Assert(err == nil && cycles > 0, jc.IsTrue, gc.Commentf("CYCLES must be a positive number"))
	s.Run(c, "bootstrap", "local", "soak", "--config", "allow-unconfined=true", "--config", "prune-txn-interval=1s")
	s.Run(c, "deploy", writeCharm(c, soakCharm))
	s.machine = s.findAgent(c)
	s.Run(c, "switch", "controller")
	s.controller = s.findAgent(c)
	s.Run(c, "switch", "default")
	model := s.connect(c, "default")
	s.modelUUID = model.ModelTag().Id()
	model.Close()
	s.controllerModel = s.connect(c, "controller")
	defer s.controllerModel.Close()

	for range 1 + cycles/50 {
		s.cycle(c)
	}
	patience := min(2+cycles/100, 6)
	baseline, started := s.measure(c, patience), time.Now()
	for n := 1; n <= cycles; n++ {
		s.cycle(c)
		if n%100 == 0 {
			fmt.Printf("%d cycles in %v\n", n, time.Since(started).Round(time.Second))
		}
	}
	var after reading
	near := rig.Poll(time.Second, func() bool {
		after = s.measure(c, patience)
		return after.near(baseline)
	})
	if os.Getenv("GRIGRI_SOAK_CYCLES") != "" {
		fmt.Print(after.table(baseline))
	}
	if !near {
		c.Fatalf("not back near the baseline:\n%s\n%s\n%s", after.table(baseline), s.controller.stacks(), s.machine.stacks())
	}
	c.Check(after.pids, gc.Equals, baseline.pids)
	c.Check(after.connections-baseline.connections >= cycles/2, jc.IsTrue)
}

// findAgent finds machine 0 of the current model.
func (s *localSuite) findAgent(c *gc.C) soakedAgent {
	address := s.AwaitStatus(c, "machine 0", func(s rig.Status) bool { return s.Machines["0"].Agent.Current == "started" }).Machines["0"].Address
	pid, processes := s.agentPID(c, address), s.Processes()
	args := processes[slices.IndexFunc(processes, func(p rig.Process) bool { return p.PID == pid })].Args
	return soakedAgent{address: address, dataDir: args[slices.Index(args, "--data-dir")+1]}
}

func (s *soakSuite) connect(c *gc.C, name string) *api.Conn {
	ctx := context.Background()
	store, err := clientstore.Locate(func(name string) string { return map[string]string{"JUJU_DATA": s.Data}[name] })
	c.Assert(err, jc.ErrorIsNil)
	files, err := store.Read(ctx)
	c.Assert(err, jc.ErrorIsNil)
	found, err := files.Choose("soak", func(string) string { return "" })
	c.Assert(err, jc.ErrorIsNil)
	info := api.Info{Addrs: found.APIAddresses, CACert: found.CACert, Tag: names.NewUserTag(found.Account.User), Password: found.Account.Password}
	conn, err := api.Open(ctx, info, api.DialOpts{Timeout: rig.Patience})
	c.Assert(err, jc.ErrorIsNil)
	defer conn.Close()
	model, err := conn.OpenModel(ctx, name)
	c.Assert(err, jc.ErrorIsNil)
	return model
}

// cycle has every agent reconnect. Then a client logs in, adds a unit, watches
// it meet its peer, removes it, and hangs up without stopping its watcher.
func (s *soakSuite) cycle(c *gc.C) {
	s.reconnect(c)
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	conn, err := s.controllerModel.OpenModel(ctx, s.modelUUID)
	c.Assert(err, jc.ErrorIsNil)
	defer conn.Close()
	watcher, err := conn.WatchAll(ctx)
	c.Assert(err, jc.ErrorIsNil)
	added, err := conn.AddUnits(ctx, params.AddApplicationUnits{
		ApplicationName: "soak", NumUnits: 1, Placement: []params.Placement{{Scope: params.MachineScope, Directive: "0"}},
	})
	c.Assert(err, jc.ErrorIsNil)
	await := func(done func(unit *params.UnitDelta, removed bool) bool) {
		for {
			deltas, err := watcher.Next(ctx)
			if err != nil {
				c.Fatalf("cannot follow %s: %v\n%s", added[0], err, s.Try("why"))
			}
			for _, delta := range deltas {
				if unit, ok := delta.Entity.(*params.UnitDelta); ok && unit.Name == added[0] && done(unit, delta.Removed) {
					return
				}
			}
		}
	}
	await(func(unit *params.UnitDelta, _ bool) bool { return unit.WorkloadStatus.Current == "active" })
	_, err = conn.DestroyUnits(ctx, params.DestroyUnitParams{UnitTag: names.NewUnitTag(added[0]).String()})
	c.Assert(err, jc.ErrorIsNil)
	await(func(_ *params.UnitDelta, removed bool) bool { return removed })
}

// reconnect gives the controller a second address, or withdraws it. That is the
// machine's, where nothing listens. Agents reconnect at once when the addresses
// change, whereas they would back off from a connection that kept breaking.
func (s *soakSuite) reconnect(c *gc.C) {
	s.cycles++
	given, public := s.cycles%2 == 1, ""
	if given {
		public = s.machine.address
	}
	c.Assert(s.controllerModel.SetMachineAddresses(context.Background(), params.MachineAddresses{Machine: "0", Public: &public}), jc.ErrorIsNil)
	for _, agent := range []soakedAgent{s.controller, s.machine} {
		c.Assert(rig.Poll(10*time.Millisecond, func() bool {
			conf, err := os.ReadFile(filepath.Join(agent.dir(), "agent.conf"))
			return err == nil && strings.Contains(string(conf), s.machine.address+":") == given
		}), jc.IsTrue)
	}
}

// measure returns a reading once no worker has started or stopped, and the store has
// kept its size, for so many in a row. The history of removed units is pruned first.
func (s *soakSuite) measure(c *gc.C, inARow int) (last reading) {
	s.Run(c, "model-config", "max-status-history-size=16K")
	same := 0
	settled := rig.Poll(1200*time.Millisecond, func() bool {
		next := takeReading(c, s.controller, s.machine)
		if same++; next.workers != last.workers || next.storeBytes != last.storeBytes || next.unsettled {
			same = 1
		}
		last = next
		return same >= inARow
	})
	c.Assert(settled, jc.IsTrue, gc.Commentf("the agents did not settle:\n%s", last.workers))
	s.Run(c, "model-config", "--reset", "max-status-history-size")
	return last
}
