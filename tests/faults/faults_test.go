//go:build faults

package faults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/tests/internal/rig"
)

func Test(t *testing.T) {
	if os.Getenv("GRIGRI_SANDBOX") == "" {
		t.Fatal(`These tests change the network and mounts, so run them with "make test-faults".`)
	}
	gc.TestingT(t)
}

type faultsSuite struct {
	cluster *cluster
	clients *clients
}

var _ = gc.Suite(&faultsSuite{})

func (s *faultsSuite) start(c *gc.C, bin string) {
	s.cluster = &cluster{Operator: rig.Operator{Bin: bin, Data: filepath.Join(os.Getenv("GRIGRI_SANDBOX"), "data")}}
	s.cluster.start(c)
	s.clients = newClients(c, s.cluster)
}

func (s *faultsSuite) TearDownTest(c *gc.C) {
	if s.clients != nil {
		s.clients.stop()
	}
	if s.cluster != nil {
		s.cluster.stop(c)
	}
	*s = faultsSuite{}
}

func setting(c *gc.C, name string) int {
	n, err := strconv.Atoi(os.Getenv("GRIGRI_" + name))
	c.Assert(err, jc.ErrorIsNil, gc.Commentf("%s must be a number", name))
	return n
}

// awaitProgress waits until each kind of client has succeeded once more, so that no check passes for want of history.
func (s *clients) awaitProgress(c *gc.C) {
	since := s.now()
	var annotations, fenced int
	s.with(func() { annotations, fenced = len(s.annotations), s.fenced })
	s.Await(c, "the clients to succeed", func() (done bool) {
		s.with(func() {
			done = len(s.annotations) > annotations && s.fenced > fenced &&
				slices.ContainsFunc(s.accesses, func(a access) bool { return a.from > since && a.write && !a.unsure }) &&
				slices.ContainsFunc(s.accesses, func(a access) bool { return a.from > since && !a.write }) &&
				slices.ContainsFunc(s.responsibility.acts, func(act span) bool { return act.from > since })
		})
		return done
	})
}

// settle waits until every machine runs, and every unit has acted on a last change.
func (s *clients) settle(c *gc.C) rig.Status {
	s.AwaitVoters(c, "0", "1", "2")
	last := fmt.Sprint(s.serial.Add(1))
	return s.AwaitStatus(c, "the model to settle", func(status rig.Status) bool {
		// Each time, since a write that had no answer may still apply.
		s.Try("config", application, "value="+last)
		s.resolveFailures(status)
		for _, machine := range status.Machines {
			if machine.Agent.Current != "started" {
				return false
			}
		}
		leaders := 0
		for _, name := range units {
			unit := status.Unit(name)
			if unit.Agent.Current != "idle" || unit.Workload.Message != last {
				return false
			} else if unit.Leader {
				leaders++
			}
		}
		return leaders == 1
	})
}

func (s *clients) checkNothingLost(c *gc.C, status rig.Status) {
	var stored struct{ Results []annotated }
	s.Await(c, "the annotations", func() bool {
		conn, err := api.Open(context.Background(), s.user, api.DialOpts{})
		if err != nil {
			return false
		}
		defer conn.Close()
		return conn.Call(context.Background(), "Annotations", 2, "Get", params.Entities{Entities: []params.Entity{{Tag: s.model.String()}}}, &stored) == nil
	})
	c.Assert(stored.Results, gc.HasLen, 1)
	for _, key := range s.annotations {
		c.Check(stored.Results[0].Annotations[key], gc.Equals, "x", gc.Commentf("annotation %s was lost", key))
	}
	for _, id := range s.machines {
		c.Check(status.Machines[id].InstanceID, gc.Not(gc.Equals), "", gc.Commentf("machine %s was lost", id))
	}
}

func (s *clients) checkStartedOnce(c *gc.C, status rig.Status) {
	s.noteStarts()
	c.Check(s.starts, gc.HasLen, len(status.Machines))
	for machine, starts := range s.starts {
		c.Check(starts, gc.HasLen, 1, gc.Commentf("starts of %s", machine))
	}
}

func (s *faultsSuite) TestPromisesHoldUnderFaults(c *gc.C) {
	seed, count := setting(c, "SEED"), setting(c, "FAULTS")
	s.start(c, os.Getenv("GRIGRI_BIN"))
	run := s.clients
	run.start()
	run.awaitProgress(c)
	began := run.now()
	run.inflict(c, schedule(uint64(seed), count))
	mended := run.now()
	run.awaitProgress(c)
	run.Await(c, "a second unit to lead", func() bool { return run.unitLeadership(c).changes() > 0 })
	run.stop()
	status := run.settle(c)
	fmt.Printf("SEED=%d FAULTS=%d: %v of faults, settled %v later\n", seed, count, (mended - began).Round(time.Second), (run.now() - mended).Round(time.Second))
	run.printFigures(c)

	c.Check(linearizable(run.accesses), jc.IsTrue, gc.Commentf("config is not linearizable"))
	run.checkNothingLost(c, status)
	c.Check(run.responsibility.rivalry(), gc.Equals, "")
	c.Check(run.unitLeadership(c).rivalry(), gc.Equals, "")
	run.checkStartedOnce(c, status)
	c.Check(run.failures, gc.HasLen, 0)
}

func (s *clients) printFigures(c *gc.C) {
	var reads, writes, unsure int
	for _, a := range s.accesses {
		switch {
		case a.unsure:
			unsure++
		case a.write:
			writes++
		default:
			reads++
		}
	}
	ofUnits := s.unitLeadership(c)
	fmt.Printf("config: %d reads, %d writes, %d more that failed or had no answer\n", reads, writes, unsure)
	fmt.Printf("added: %d annotations, %d machines\n", len(s.annotations), len(s.machines))
	fmt.Printf("controllers: %d changes of leader, %d writes as leader, %d fenced\n", s.responsibility.changes(), len(s.responsibility.acts), s.fenced)
	fmt.Printf("units: %d changes of leader, %d writes as leader\n", ofUnits.changes(), len(ofUnits.acts))
}

// Its claims outlast the test's patience, so the writes of the other two fall within one however slow the host is.
func (s *faultsSuite) TestCheckerCatchesAControllerWithoutFencing(c *gc.C) {
	s.start(c, os.Getenv("GRIGRI_UNFENCED_BIN"))
	run := s.clients
	run.Await(c, "a controller to write while another has the lease", func() bool {
		for _, n := range run.controllers() {
			if conn, err := api.Open(context.Background(), run.agentInfo(n), api.DialOpts{}); err == nil {
				_ = run.contend(context.Background(), conn, n.name, 5*time.Minute)
				_ = conn.Close()
			}
		}
		return run.responsibility.rivalry() != ""
	})
	c.Check(run.responsibility.rivalry(), gc.Matches, `controller-\d wrote at .*, while controller-\d held the lease`)
	c.Check(run.fenced, gc.Equals, 0)
}

func (*faultsSuite) TestCheckerCatchesBadHistories(c *gc.C) {
	write := access{write: true, value: 1, from: 1, to: 2}
	c.Check(linearizable([]access{write, {value: 1, from: 3, to: 4}}), jc.IsTrue)
	c.Check(linearizable([]access{write, {value: 0, from: 3, to: 4}}), jc.IsFalse)
	write.unsure = true
	c.Check(linearizable([]access{write, {value: 0, from: 3, to: 4}, {value: 1, from: 5, to: 6}}), jc.IsTrue)
	c.Check(linearizable([]access{write, {value: 1, from: 3, to: 4}, {value: 0, from: 5, to: 6}}), jc.IsFalse)

	for journal, want := range map[string]string{
		"a/0 1s 2s 3s true\na/1 4s 5s 6s true\n":      "",
		"a/1 4s 5s 6s true\na/0 1s 2s 7s false\n":     "a/1 held the lease from 5s to 6s, and a/0 from 2s to 7s",
		"a/1 4s 5s 5s true\na/0 1s 2s 7s false\n":     "a/1 wrote at 5s, while a/0 held the lease",
		"a/1 61s 62s 63s true\na/0 1s 2s 70s false\n": "",
	} {
		l, err := parseJournal(journal)
		c.Assert(err, jc.ErrorIsNil)
		c.Check(l.rivalry(), gc.Equals, want)
	}
}
