//go:build faults

package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/tests/internal/rig"
)

const (
	pollInterval = 100 * time.Millisecond
	// callTimeout is when a client gives up on a call, and records that it does not know the outcome.
	callTimeout = 8 * time.Second
	leaseLength = 10 * time.Second
	// maxAdded bounds the machines added during a run.
	maxAdded = 20
)

// clients use the cluster until they are stopped.
type clients struct {
	*cluster
	history
	user    api.Info
	serial  atomic.Int64
	cancel  context.CancelFunc
	running sync.WaitGroup
	// transferring is held to move the units' leadership, or to keep that from happening.
	transferring sync.Mutex
}

func newClients(c *gc.C, cl *cluster) *clients {
	c.Assert(os.Setenv("JUJU_DATA", cl.Data), jc.ErrorIsNil)
	user, err := api.LoadInfo(context.Background(), "faults")
	c.Assert(err, jc.ErrorIsNil)
	user.ModelTag = cl.model
	return &clients{cluster: cl, user: user, cancel: func() {}, history: history{began: time.Now(), starts: make(map[string][]string)}}
}

func (n *node) apiAddrs() []string {
	return []string{net.JoinHostPort(n.address, strconv.Itoa(n.conf.Serving.APIPort))}
}

// agentInfo logs in to the model as a controller's own workers do.
func (s *clients) agentInfo(n *node) api.Info {
	info := s.user
	info.Addrs, info.Tag, info.Password, info.Nonce = n.apiAddrs(), n.conf.Tag, n.conf.APIPassword, n.conf.Nonce
	return info
}

// start ties clients to each controller, so that one that is cut off is still asked.
func (s *clients) start() {
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	for _, n := range s.controllers() {
		user := s.user
		user.Addrs = n.apiAddrs()
		s.call(ctx, user, 100*time.Millisecond, s.read)
		s.call(ctx, user, 700*time.Millisecond, s.write)
		s.call(ctx, user, time.Second, s.annotate)
		s.call(ctx, s.agentInfo(n), 500*time.Millisecond, func(ctx context.Context, conn *api.Conn) error {
			return s.contend(ctx, conn, n.name, leaseLength)
		})
	}
	s.call(ctx, s.user, 8*time.Second, s.transferLeadership)
	s.repeat(ctx, pollInterval, s.noteStarts)
	s.repeat(ctx, 5*time.Second, func() {
		var status rig.Status
		if json.Unmarshal([]byte(s.Try("status", "--format", "json").Stdout), &status) == nil {
			s.resolveFailures(status)
		}
	})
}

func (s *clients) stop() {
	s.cancel()
	s.running.Wait()
}

func (s *clients) repeat(ctx context.Context, pause time.Duration, step func()) {
	s.running.Go(func() {
		for ctx.Err() == nil {
			step()
			rest(ctx, pause)
		}
	})
}

// call repeats step on a connection, which it opens again after a failure.
func (s *clients) call(ctx context.Context, info api.Info, pause time.Duration, step func(context.Context, *api.Conn) error) {
	s.repeat(ctx, pause, func() {
		conn, err := api.Open(ctx, info, api.DialOpts{Timeout: callTimeout})
		if err != nil {
			return
		}
		defer conn.Close()
		for err == nil {
			callCtx, cancel := context.WithTimeout(ctx, callTimeout)
			err = step(callCtx, conn)
			cancel()
			rest(ctx, pause)
		}
	})
}

func rest(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause/2 + rand.N(pause)):
	}
}

func (s *clients) read(ctx context.Context, conn *api.Conn) error {
	a := access{from: s.now()}
	var result params.ApplicationGetResults
	if err := conn.Call(ctx, "Application", 19, "Get", params.ApplicationGet{ApplicationName: application}, &result); err != nil {
		return err
	}
	if json.Unmarshal(result.CharmConfig["value"].Value, &a.value) != nil {
		// Nobody writes this, so the check fails.
		a.value = -1
	}
	a.to = s.now()
	s.with(func() { s.accesses = append(s.accesses, a) })
	return nil
}

func change(ctx context.Context, conn *api.Conn, facade string, version int, method string, args any) error {
	var results params.ErrorResults
	if err := conn.Call(ctx, facade, version, method, args, &results); err != nil {
		return err
	}
	return results.Combine()
}

func (s *clients) write(ctx context.Context, conn *api.Conn) error {
	a := access{write: true, value: int(s.serial.Add(1)), from: s.now()}
	err := change(ctx, conn, "Application", 19, "SetConfigs", params.ConfigSetArgs{Args: []params.ConfigSet{
		{ApplicationName: application, Config: map[string]string{"value": strconv.Itoa(a.value)}},
	}})
	a.to, a.unsure = s.now(), err != nil
	s.with(func() { s.accesses = append(s.accesses, a) })
	return err
}

// annotated is an entity's annotations on the wire.
type annotated struct {
	Entity      string            `json:"entity"`
	Annotations map[string]string `json:"annotations"`
}

// annotate makes a write that no later one hides.
func (s *clients) annotate(ctx context.Context, conn *api.Conn) error {
	key := fmt.Sprint("k", s.serial.Add(1))
	err := change(ctx, conn, "Annotations", 2, "Set", map[string][]annotated{"annotations": {{s.model.String(), map[string]string{key: "x"}}}})
	if err == nil {
		s.with(func() { s.annotations = append(s.annotations, key) })
	}
	return err
}

// contend acts as a controller's worker that takes no notice of losing the lease: it writes whatever the answer to its claim.
func (s *clients) contend(ctx context.Context, conn *api.Conn, who string, length time.Duration) error {
	asked := s.now()
	granted, err := agentapi.NewSingular(conn).Claim(ctx, length)
	if err != nil {
		return err
	}
	answered := s.now()
	if granted {
		s.with(func() {
			s.responsibility.tenures = append(s.responsibility.tenures, span{who, answered, asked + length})
		})
	}
	err = agentapi.NewModel(conn).SetProblem(ctx, fmt.Sprint("written by ", who, " at ", answered))
	if err == nil {
		s.with(func() { s.responsibility.acts = append(s.responsibility.acts, span{who, answered, s.now()}) })
	} else if params.ErrCode(err) == params.CodeLeaseNotHeld {
		s.with(func() { s.fenced++ })
		return nil
	}
	return err
}

func (s *clients) transferLeadership(ctx context.Context, conn *api.Conn) error {
	if !s.transferring.TryLock() {
		return ctx.Err()
	}
	defer s.transferring.Unlock()
	_, err := conn.TransferLeadership(ctx, params.TransferLeadershipArgs{Application: application})
	return err
}

// unitLeadership is what the units have recorded so far.
func (cl *cluster) unitLeadership(c *gc.C) leadership {
	journal, err := os.ReadFile(cl.journal)
	c.Assert(err, jc.ErrorIsNil)
	l, err := parseJournal(string(journal))
	c.Assert(err, jc.ErrorIsNil)
	return l
}

var created = regexp.MustCompile(`created machine (\d+)`)

// addMachine adds one, which shares the network of the controller that starts it.
func (s *clients) addMachine(c *gc.C) (id string) {
	s.Await(c, "a machine to be added", func() bool {
		if match := created.FindStringSubmatch(s.Try("add-machine").String()); match != nil {
			id = match[1]
		}
		return id != ""
	})
	s.with(func() { s.machines = append(s.machines, id) })
	return id
}

// noteStarts reads the provider's records. Each start of an instance has a nonce of its own.
func (s *clients) noteStarts() {
	paths, _ := filepath.Glob(filepath.Join(s.modelDir(), "machine-*/instance.json"))
	for _, path := range paths {
		var record struct{ Nonce string }
		if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &record) == nil {
			machine := filepath.Base(filepath.Dir(path))
			s.with(func() { s.starts[machine] = slices.Compact(append(s.starts[machine], record.Nonce)) })
		}
	}
}

// resolveFailures puts the units that are in error back to work, and notes those that had no excuse.
func (s *clients) resolveFailures(status rig.Status) {
	for _, name := range units {
		unit := status.Unit(name)
		if unit.Workload.Current != "error" && unit.Agent.Current != "error" {
			continue
		}
		if s.isSheltered(name) {
			failure := fmt.Sprintf("%s: %s: %s", time.Now().UTC().Format(time.TimeOnly), name, unit.Workload.Message)
			s.with(func() { s.failures = append(s.failures, failure) })
		}
		s.Try("resolved", name)
	}
}
