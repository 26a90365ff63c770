package migration_test

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/juju/clock"
	"github.com/juju/clock/testclock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/migration"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
)

func Test(t *testing.T) { gc.TestingT(t) }

const modelUUID = statetest.ModelUUID

// side is a controller on the local cloud, with no workers.
type side struct {
	*apiservertest.Server
	name string
	spec provider.Spec
}

// fixture has two controllers, and takes the steps of the source's master and agents one by one.
type fixture struct {
	ctx            context.Context
	clock          *testclock.Clock
	source, target *side
	// machine is the directory of the model's instance.
	machine string
	proxy   *proxy
}

func (f *fixture) SetUpTest(c *gc.C) {
	*f = fixture{ctx: context.Background(), clock: testclock.NewClock(time.Now()), proxy: startProxy(c)}
	data := c.MkDir()
	f.source, f.target = f.start(c, data, "east", "ea570000"), f.start(c, data, "west", "0e570000")

	m := f.model()
	f.source.Deploy(c, charmtest.New("web", "requires: {db: {interface: sql}}"), 1)
	f.source.Deploy(c, charmtest.New("db", "provides: {db: {interface: sql}}"), 2)
	_, err := m.AddRelation(f.ctx, "web", "db")
	c.Assert(err, jc.ErrorIsNil)
	_, err = m.Leadership("db/1").Claim(f.ctx, state.MaxLease)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(f.source.Logs.Append(modelUUID, []logstore.Record{{Time: f.clock.Now().Add(-time.Hour), Message: "before"}}), jc.ErrorIsNil)
	for _, id := range []string{"0", "1", "2"} {
		f.machine = filepath.Join(f.source.spec.Cloud.Endpoint, modelUUID, "machine-"+id)
		c.Assert(os.MkdirAll(f.machine, 0o700), jc.ErrorIsNil)
		c.Assert(os.WriteFile(filepath.Join(f.machine, "instance.json"), []byte(`{"instance":{"id":"instance-`+id+`"}}`), 0o600), jc.ErrorIsNil)
	}
}

func (f *fixture) start(c *gc.C, data, name, id string) *side {
	args := statetest.Args()
	args.Controller.UUID = id + args.Controller.UUID[len(id):]
	args.Controller.Cloud.Endpoint = filepath.Join(data, "local", name+"-"+id)
	c.Assert(os.MkdirAll(filepath.Join(args.Controller.Cloud.Endpoint, statetest.ControllerModelUUID), 0o700), jc.ErrorIsNil)
	if name == "west" {
		args.HostedModelName = ""
	}
	return &side{
		Server: apiservertest.StartAs(c, f.clock, args), name: name,
		spec: provider.Spec{Cloud: args.Controller.Cloud, ControllerUUID: args.Controller.UUID, ModelUUID: modelUUID},
	}
}

func (f *fixture) TearDownTest(c *gc.C) {
	f.proxy.Close()
	f.source.Close(c)
	f.target.Close(c)
}

func (f *fixture) model() *state.ModelState { return f.source.Model }

func (s *side) migration(c *gc.C) (m state.Migration, hasModel bool) {
	c.Assert(s.State.View(context.Background(), func(v state.View) error {
		_, err := v.In(modelUUID)
		m, hasModel = v.Migration(modelUUID), err == nil
		return nil
	}), jc.ErrorIsNil)
	return m, hasModel
}

func (s *side) master(clk clock.Clock) migration.Master {
	return migration.Master{
		Model: s.State.Model(modelUUID), Blobs: s.Blobs, Clock: clk,
		ReadLog: func(ctx context.Context, query logstore.Query, each func(logstore.Record) error) error {
			return s.Logs.Read(ctx, modelUUID, query, each)
		},
		Connected: func(names.Tag) bool {
			moved, _ := state.Read(context.Background(), s.State, func(v state.View) (bool, error) { return v.Migration(modelUUID).Phase.Moved(), nil })
			return !moved
		},
	}
}

func (f *fixture) admit(c *gc.C) params.MigrationAdmission {
	admission, err := f.target.State.Admit(f.ctx, modelUUID)
	c.Assert(err, jc.ErrorIsNil)
	f.proxy.aim(c, f.target)
	admission.Target.Alias, admission.Target.Addrs, admission.Target.CACert = f.target.name, []string{f.proxy.Listener.Addr().String()}, f.proxy.caCert
	return admission
}

func (f *fixture) begin(c *gc.C) {
	admission, master := f.admit(c), f.source.master(f.clock)
	c.Assert(master.Check(f.ctx, admission), jc.ErrorIsNil)
	_, err := master.Model.StartMigration(f.ctx, admission, master.Connected)
	c.Assert(err, jc.ErrorIsNil)
}

// step has both controllers try their current phase once, after every agent has reported.
func (f *fixture) step(ctx context.Context, c *gc.C) {
	if arriving, _ := f.target.migration(c); arriving.Phase == params.PhaseArrival {
		c.Assert(f.target.master(f.clock).Advance(f.ctx, arriving.MigrationStatus), jc.ErrorIsNil)
	}
	now, _ := f.source.migration(c)
	master := f.source.master(f.clock)
	for _, tag := range statetest.Read(c, master.Model, state.ModelView.Agents) {
		c.Assert(master.Model.ReportMigration(f.ctx, tag, agentapi.MigrationReport{Attempt: now.Attempt, Phase: now.Phase}), jc.ErrorIsNil)
	}
	c.Logf("%s: %v", now.Phase, master.Advance(ctx, now.MigrationStatus))
	f.checkOneOwner(c)
}

// runTo returns at the given phase, or else when the migration has ended.
func (f *fixture) runTo(c *gc.C, phase params.MigrationPhase) state.Migration {
	for range 50 {
		if now, _ := f.source.migration(c); now.Phase == phase || !now.Phase.Running() {
			return now
		}
		f.step(f.ctx, c)
	}
	c.Fatal("the migration does not end")
	return state.Migration{}
}

func (f *fixture) checkOneOwner(c *gc.C) {
	m, onSource := f.source.migration(c)
	if _, onTarget := f.target.migration(c); onTarget {
		// The source must never work on the model again, and may only be waiting to hear so.
		c.Assert(m.Phase.Moved() || m.Phase == params.PhaseValidation && !m.Abortable(), jc.IsTrue, gc.Commentf("two owners in %s", m.Phase))
	} else {
		c.Assert(onSource && !m.Phase.Moved(), jc.IsTrue, gc.Commentf("no owner in %s", m.Phase))
	}
	c.Assert(filepath.Join(f.machine, "instance.json"), jc.IsNonEmptyFile)
}

func (s *side) export(c *gc.C) (all []state.Record) {
	c.Assert(s.State.Model(modelUUID).Export(context.Background(), func(batch []state.Record) error {
		all = append(all, batch...)
		return nil
	}), jc.ErrorIsNil)
	return all
}

// proxy stands between the two controllers, so that either can die at a chosen request.
type proxy struct {
	*httptest.Server
	caCert string

	mu      sync.Mutex
	forward http.Handler
	isDown  bool
	// fault, if set, is called in place of the next request for faultyStep.
	faultyStep string
	fault      func(deliver func())
}

func startProxy(c *gc.C) *proxy {
	ca, err := pki.NewCA("proxy", time.Now())
	c.Assert(err, jc.ErrorIsNil)
	pair, err := ca.IssueServer(time.Now(), "127.0.0.1")
	c.Assert(err, jc.ErrorIsNil)
	certificate, err := pair.TLS()
	c.Assert(err, jc.ErrorIsNil)
	p := &proxy{caCert: ca.PEM().Cert}
	p.Server = httptest.NewUnstartedServer(p)
	p.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	p.StartTLS()
	return p
}

func (p *proxy) aim(c *gc.C, at *side) {
	trust, err := pki.ClientConfig(at.CACert)
	c.Assert(err, jc.ErrorIsNil)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: at.Addr})
	forward.Transport = &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forward = forward
}

func (p *proxy) down(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isDown = down
}

func (p *proxy) failAt(step string, fault func(deliver func())) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faultyStep, p.fault = step, fault
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	forward, fault := p.forward, p.fault
	if p.isDown {
		fault = func(func()) {}
	} else if r.URL.Path == migration.Route+p.faultyStep {
		p.fault = nil
	} else {
		fault = nil
	}
	p.mu.Unlock()
	if fault == nil {
		forward.ServeHTTP(w, r)
		return
	}
	fault(func() { forward.ServeHTTP(httptest.NewRecorder(), r) })
	panic(http.ErrAbortHandler)
}
