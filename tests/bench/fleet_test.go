//go:build bench

package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentbin"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/tests/internal/fleet"
	"github.com/grigri-dev/grigri/tests/internal/rig"
)

const (
	// fullFleet is the size for which the targets are set.
	fullFleet = 10_000
	// jitterWindow is the longest that an agent waits between attempts to connect.
	jitterWindow = 2200 * time.Millisecond
	// fleetPatience bounds a whole test.
	fleetPatience = 30 * time.Minute
	// repeats is how many runs a median is taken of.
	repeats = 5
	// changes is fewer, since a large fleet takes many seconds to apply one.
	changes = 3
)

// fleetSuite runs simulated agents, in this process, against a release controller.
type fleetSuite struct {
	localSuite
	ctx        context.Context
	cancel     context.CancelFunc
	admin      api.Info
	controller controllerProcess
	fleet      *fleet.Fleet
}

var _ = gc.Suite(&fleetSuite{})

func (s *fleetSuite) SetUpTest(c *gc.C) {
	s.localSuite.SetUpTest(c)
	s.ctx, s.cancel = context.WithTimeout(context.Background(), fleetPatience)
	s.bootstrap(c)
	s.controller = controllerProcess{s.Operator}

	c.Assert(os.Setenv("JUJU_DATA", s.Data), jc.ErrorIsNil)
	var err error
	s.admin, err = api.LoadInfo(s.ctx, "bench")
	c.Assert(err, jc.ErrorIsNil)
	var shown map[string]struct {
		UUID string `json:"model-uuid"`
	}
	c.Assert(json.Unmarshal([]byte(s.Run(c, "show-model", "default", "--format", "json")), &shown), jc.ErrorIsNil)
	s.admin.ModelTag = names.NewModelTag(shown["default"].UUID)
}

func (s *fleetSuite) TearDownTest(c *gc.C) {
	s.cancel()
	if s.fleet != nil {
		s.fleet.Stop()
		s.fleet = nil
	}
	s.localSuite.TearDownTest(c)
	debug.FreeOSMemory()
}

func (s *fleetSuite) TestRelatedTenth(c *gc.C) { s.related(c, fullFleet/10) }
func (s *fleetSuite) TestRelatedFull(c *gc.C)  { s.related(c, fullFleet) }
func (s *fleetSuite) TestConfigTenth(c *gc.C)  { s.config(c, fullFleet/10) }
func (s *fleetSuite) TestConfigFull(c *gc.C)   { s.config(c, fullFleet) }
func (s *fleetSuite) TestModelsTenth(c *gc.C)  { s.models(c, 20) }
func (s *fleetSuite) TestModelsFull(c *gc.C)   { s.models(c, 200) }

// related measures a fleet of related applications, of ten units each.
func (s *fleetSuite) related(c *gc.C, size int) {
	bare := startBareFleet(c, size)
	bare.stop()
	empty := residentMiB(c, s.controller.pid(c))
	s.start(c, fleet.Shape{Applications: size / 10, UnitsEach: 10})

	// The controller gives back what the deployment took.
	<-time.After(idleWindow / 2)
	cpu, resident := s.controller.idle(c, fmt.Sprint("idle-", size))
	s.report(size, limited("Controller with "+count(size)+" idle agents, CPU", cpu, 5, "% of a core"))
	s.report(size, limited("Each of "+count(size)+" connected agents, resident in the controller", (resident-empty)*1024/float64(size), 100, "KiB"))
	s.status(c, size)
	s.reportPeak(c, "deploying and connecting "+count(size)+" units, and `status`")
	s.restart(c, size, bare.handshakes)
	s.reportPeak(c, "a restart with "+count(size)+" agents")
}

func (s *fleetSuite) reportPeak(c *gc.C, load string) {
	row{what: "Controller's peak resident memory through " + load, figure: fmt.Sprintf("%.0f MiB", peakMiB(c, s.controller.pid(c)))}.print()
}

func (s *fleetSuite) start(c *gc.C, shape fleet.Shape) {
	s.uploadAgent(c)
	var logins []api.Info
	var err error
	deploying := stopwatch(func() {
		defer s.controller.profile(c, fmt.Sprint("deploy-", shape.Units()))()
		logins, err = fleet.Deploy(s.ctx, s.admin, fleet.Charm.Bytes(c), shape)
	})
	c.Assert(err, jc.ErrorIsNil)
	row{what: fmt.Sprintf("Deploying %s x %s units, with their machines", count(shape.Applications), count(shape.UnitsEach)), figure: brief(deploying)}.print()
	s.fleet, err = fleet.Start(s.ctx, logins, shape.Counterparts(), clock.WallClock)
	c.Assert(err, jc.ErrorIsNil)
}

// uploadAgent lets a local controller enrol hosts.
func (s *fleetSuite) uploadAgent(c *gc.C) {
	packed, archive, err := agentbin.Pack(bin, runtime.GOARCH)
	c.Assert(err, jc.ErrorIsNil)
	conn := s.open(c, s.admin)
	defer conn.Close()
	route := fmt.Sprintf("/model/%s/tools/%s?sha256=%s", s.admin.ModelTag.Id(), archive.Version, archive.SHA256)
	response, err := conn.HTTP(s.ctx, http.MethodPut, route, bytes.NewReader(packed))
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(response.Body.Close(), jc.ErrorIsNil)
}

func (s *fleetSuite) status(c *gc.C, size int) {
	conn := s.open(c, s.admin)
	defer conn.Close()
	full, err := conn.Status(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(full.Applications, gc.HasLen, size/10)

	defer s.controller.profile(c, fmt.Sprint("status-", size))()
	var figures, baselines []time.Duration
	for range repeats {
		figures = append(figures, uncollected(func() {
			command := exec.Command(filepath.Join(bin, "grigri"), "status", "--format", "json")
			c.Assert(command.Run(), jc.ErrorIsNil)
		}))
		baselines = append(baselines, uncollected(func() {
			data, err := json.Marshal(full)
			c.Assert(err, jc.ErrorIsNil)
			c.Assert(json.Unmarshal(data, new(params.FullStatus)), jc.ErrorIsNil)
		}))
	}
	reportRatio("`status --format json` at "+count(size)+" units", median(figures), median(baselines), 3)
}

// restart kills the controller, which its supervisor starts again once the agents' backoff is at its longest.
func (s *fleetSuite) restart(c *gc.C, size int, handshakes time.Duration) {
	elections := func(p fleet.Progress) int { return p.Elections }
	c.Assert(s.fleet.Sum(func(p fleet.Progress) int { return p.Resumes }), gc.Equals, size, gc.Commentf("an idle agent lost its connection"))
	elected, watchers := s.fleet.Sum(elections), s.controller.watchers(c)

	supervisor := s.controller.supervisor(c)
	c.Assert(syscall.Kill(supervisor, syscall.SIGSTOP), jc.ErrorIsNil)
	c.Assert(syscall.Kill(s.controller.pid(c), syscall.SIGKILL), jc.ErrorIsNil)
	<-time.After(10 * time.Second)
	var took, used, agentsUsed time.Duration
	uncollected(func() {
		c.Assert(syscall.Kill(supervisor, syscall.SIGCONT), jc.ErrorIsNil)
		c.Assert(rig.Poll(time.Millisecond, func() bool {
			conn, err := net.Dial("tcp", s.admin.Addrs[0])
			return err == nil && conn.Close() == nil
		}), jc.IsTrue)
		agentsUsed = -cpuTime(c, os.Getpid())
		took = stopwatch(func() {
			defer s.controller.profile(c, fmt.Sprint("restart-", size))()
			c.Assert(s.fleet.Await(s.ctx, func(p fleet.Progress) bool { return p.Resumes > 1 }), jc.ErrorIsNil)
			c.Assert(rig.Poll(50*time.Millisecond, func() bool { return s.controller.watchers(c) >= watchers }), jc.IsTrue)
		})
		used, agentsUsed = cpuTime(c, s.controller.pid(c)), agentsUsed+cpuTime(c, os.Getpid())
	})

	r := timed(count(size)+" agents resumed after a restart", took, handshakes)
	moved := s.fleet.Sum(elections) - elected
	r.figure += fmt.Sprintf(", %d leader changes; %s", moved, cpuShares(used, agentsUsed))
	r.target, r.met = "at most 3x plus "+brief(jitterWindow)+", and no leader changes", took <= 3*handshakes+jitterWindow && moved == 0
	s.report(size, r)
}

// config measures one application.
func (s *fleetSuite) config(c *gc.C, size int) {
	bare := startBareFleet(c, size)
	var broadcasts []time.Duration
	for range repeats {
		broadcasts = append(broadcasts, bare.broadcast(c))
	}
	bare.stop()

	s.start(c, fleet.Shape{Applications: 1, UnitsEach: size})
	heard, applied, cpu := s.changeConfig(c, fmt.Sprint("config-", size), func() func() { return func() {} })
	r := timed("One config change reaching "+count(size)+" unit agents", heard, median(broadcasts))
	r.figure, r.target, r.met = r.figure+"; "+cpu, "at most 3x", heard <= 3*median(broadcasts)
	s.report(size, r)
	row{what: "The same, until all " + count(size) + " have committed `config-changed` and are idle", figure: brief(applied)}.print()

	heard, _, cpu = s.changeConfig(c, fmt.Sprint("held-", size), s.fleet.HoldHooks)
	r = timed("The same reaching "+count(size)+", with no hook begun until all have it", heard, median(broadcasts))
	r.figure += "; " + cpu
	r.print()
	s.reportPeak(c, "config changes to "+count(size)+" units")
}

// changeConfig returns the median times until every unit has heard of a change, and has applied it.
func (s *fleetSuite) changeConfig(c *gc.C, name string, untilHeard func() (release func())) (_, _ time.Duration, cpu string) {
	conn := s.open(c, s.admin)
	defer conn.Close()
	pid := s.controller.pid(c)
	var heard, applied, used, agentsUsed []time.Duration
	for i := range changes {
		value := name + "-" + strconv.Itoa(i)
		applied = append(applied, uncollected(func() {
			release, stop := untilHeard(), s.controller.profile(c, value)
			before, agentsBefore := cpuTime(c, pid), cpuTime(c, os.Getpid())
			heard = append(heard, stopwatch(func() {
				change := params.ConfigSet{ApplicationName: fleet.Application(0), Config: map[string]string{fleet.Option: value}}
				c.Check(conn.SetApplicationConfig(s.ctx, change), jc.ErrorIsNil)
				c.Check(s.fleet.Await(s.ctx, func(p fleet.Progress) bool { return p.Heard == value }), jc.ErrorIsNil)
			}))
			used, agentsUsed = append(used, cpuTime(c, pid)-before), append(agentsUsed, cpuTime(c, os.Getpid())-agentsBefore)
			stop()
			release()
			c.Assert(s.fleet.Await(s.ctx, func(p fleet.Progress) bool { return p.Applied == value && p.Idle }), jc.ErrorIsNil)
		}))
		<-time.After(time.Second)
	}
	return median(heard), median(applied), cpuShares(median(used), median(agentsUsed))
}

// models measures a controller with so many empty models.
func (s *fleetSuite) models(c *gc.C, size int) {
	info := s.admin
	info.ModelTag = names.ModelTag{}
	conn := s.open(c, info)
	defer conn.Close()
	empty := residentMiB(c, s.controller.pid(c))
	adding := stopwatch(func() {
		for i := range size {
			_, err := conn.CreateModel(s.ctx, params.ModelCreateArgs{Name: fmt.Sprint("m", i), OwnerTag: info.Tag.String()})
			c.Assert(err, jc.ErrorIsNil)
		}
	})
	<-time.After(5 * time.Second)
	cpu, resident := s.controller.idle(c, fmt.Sprint("models-", size))
	listing := stopwatch(func() { s.Run(c, "models", "--format", "json") })
	row{what: count(size) + " empty models on one controller", figure: fmt.Sprintf("%.0f MiB resident (%.2f MiB each), %.1f%% of a core; added in %s, listed in %s",
		resident, (resident-empty)/float64(size), cpu, brief(adding), brief(listing))}.print()
}

func (s *fleetSuite) open(c *gc.C, info api.Info) *api.Conn {
	conn, err := api.Open(s.ctx, info, api.DialOpts{})
	c.Assert(err, jc.ErrorIsNil)
	return conn
}

// report prints a row, with its target only at full size.
func (*fleetSuite) report(size int, r row) {
	if size != fullFleet {
		r.target = ""
	}
	r.print()
}

func cpuShares(controller, agents time.Duration) string {
	return fmt.Sprintf("CPU %s in the controller, %s in the agents", brief(controller), brief(agents))
}

func count(n int) string { return humanize.Comma(int64(n)) }

// uncollected times run with this process's garbage collector at rest. Real agents
// share no heap, and one collection of the whole fleet's takes longer than most rows.
func uncollected(run func()) time.Duration {
	runtime.GC()
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(12 << 30))
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	return stopwatch(run)
}
