package controller

import (
	"context"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// addVoter brings a machine of the controller's model into the first one's store, as the peer-grouper would.
func (s *suite) addVoter(c *gc.C, first *store.Store, id string) (*store.Store, common.Env) {
	st, host := state.New(first, s.env.Clock), statetest.Instance(id).Addresses[0].Value
	statetest.Provision(c, st.Model(statetest.ControllerModelUUID), id)
	ca, err := pki.ParseCA(s.conf.CACert, s.conf.Serving.CAPrivateKey)
	c.Assert(err, jc.ErrorIsNil)
	server, err := ca.IssueServer(time.Now(), host)
	c.Assert(err, jc.ErrorIsNil)
	conf, serving := s.conf, *s.conf.Serving
	at := func(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
	serving.Cert, serving.PrivateKey = server.Cert, server.Key
	conf.Tag, conf.OldPassword, conf.Paths, conf.Serving = names.NewMachineTag(id), statetest.AgentPassword, agent.PathsUnder(c.MkDir()), &serving
	conf.APIAddresses = []string{at(host, serving.APIPort)}
	conf.Values = map[string]string{
		agent.BindAddress: host, agent.StoreAddress: at(host, serving.StatePort), agent.StoreAddresses: at(s.conf.Values[agent.BindAddress], serving.StatePort),
	}

	// A change of members is refused for a while after the last, and may apply though it times out.
	become := func(voter bool, change func() error) {
		agenttest.Await(c, "the store to take machine "+id, func() bool {
			members, _ := first.Members(s.ctx)
			return slices.ContainsFunc(members, func(m store.Member) bool { return m.Name == conf.Tag.String() && m.Voter == voter }) || change() == nil
		})
	}
	become(false, func() error { return first.AddLearner(s.ctx, conf.Tag.String(), conf.Values[agent.StoreAddress]) })
	env := agenttest.Env(c, conf)
	var joined *store.Store
	agenttest.Await(c, "machine "+id+" to join", func() bool {
		joined, err = openStore(s.ctx, env, conf, store.Config{})
		return err == nil
	})
	become(true, func() error { return first.Promote(s.ctx, conf.Tag.String()) })
	insist(c, func() error { return st.Primacy("0").SetSeat(s.ctx, id, state.Voting, host) })
	return joined, env
}

// insist repeats a step that an election can refuse.
func insist(c *gc.C, step func() error) {
	agenttest.Await(c, "the store to answer", func() bool { return step() == nil })
}

// jobKinds reads them from the source, so that a new one cannot be left out of the test.
func jobKinds(c *gc.C) (kinds []string) {
	source, err := os.ReadFile("../../state/job.go")
	c.Assert(err, jc.ErrorIsNil)
	for _, match := range regexp.MustCompile(`Job += "(.+)"`).FindAllStringSubmatch(string(source), -1) {
		kinds = append(kinds, match[1])
	}
	return kinds
}

func (s *suite) TestAnotherControllerFinishesEveryKindOfJob(c *gc.C) {
	const units = 600
	s.params.Instance.Addresses[0].Value = s.conf.Values[agent.BindAddress]
	first := s.initialize(c, version.Current())
	defer first.Close()
	st := state.New(first, s.env.Clock)
	hosted, own := st.Model(statetest.ModelUUID), st.Model(statetest.ControllerModelUUID)

	// The first controller keeps the models' leases throughout, so that no worker of theirs can do the resumer's work.
	for _, model := range []*state.ModelState{hosted, own} {
		_, err := model.Responsibility("0").Claim(s.ctx, state.MaxLease)
		c.Assert(err, jc.ErrorIsNil)
	}
	_, err := st.Primacy("0").Claim(s.ctx, time.Hour)
	c.Assert(err, jc.ErrorIsNil)
	statetest.Deploy(c, hosted, charmtest.New("db"), 0)
	removed, err := st.AddModel(s.ctx, state.ModelArgs{Name: "removed", Owner: "admin"})
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(st.Model(removed.UUID).Destroy(s.ctx, state.Removal{}), jc.ErrorIsNil)
	c.Assert(st.Model(removed.UUID).MarkDead(s.ctx), jc.ErrorIsNil)
	// Machine 1 would have the first one's address.
	statetest.AddMachine(c, own)
	_, err = st.EnableHA(s.ctx, state.HAArgs{})
	c.Assert(err, jc.ErrorIsNil)

	// Each request's first transaction stores its job, and its second never happens.
	for _, request := range []func(context.Context, *state.State) error{
		func(ctx context.Context, st *state.State) error {
			_, err := st.Model(statetest.ModelUUID).AddUnits(ctx, "db", units, nil)
			return err
		},
		func(ctx context.Context, st *state.State) error { return st.Model(removed.UUID).Remove(ctx) },
		func(ctx context.Context, st *state.State) error {
			return st.DestroyController(ctx, true, state.Removal{})
		},
	} {
		ctx, crash := context.WithCancel(s.ctx)
		c.Check(request(ctx, state.New(first, &fuse{Clock: s.env.Clock, left: 2, blow: crash})), gc.ErrorMatches, ".*context canceled")
		crash()
	}
	var kinds []string
	for _, id := range statetest.Read(c, hosted, state.ModelView.Jobs) {
		kind, _, _ := strings.Cut(id, "/")
		kinds = append(kinds, kind)
	}
	c.Assert(kinds, jc.SameContents, jobKinds(c))

	// One of the others runs its whole agent, and the last only makes up the majority.
	second, env := s.addVoter(c, first, "2")
	defer second.Close()
	third, _ := s.addVoter(c, first, "3")
	defer third.Close()
	c.Assert(second.Close(), jc.ErrorIsNil)
	s.env = env
	s.start(c)
	agenttest.AwaitEntry(c, s.engine, resumerName, dependency.KeyWaitingFor, isPrimaryFlagName)

	c.Assert(first.Close(), jc.ErrorIsNil)
	// This stands for the lease's expiry.
	insist(c, func() error { return third.Release(s.ctx, "primary", "0") })
	survivor := state.New(third, env.Clock)
	insist(c, func() error {
		ctx, cancel := context.WithTimeout(s.ctx, agenttest.Patience)
		defer cancel()
		return survivor.Watch(ctx, func(v state.View) (bool, error) { return len(v.Jobs()) == 0, nil })
	})
	insist(c, func() error {
		return survivor.View(s.ctx, func(v state.View) error {
			model, err := v.In(statetest.ModelUUID)
			if err == nil {
				c.Check(len(model.Units("db")), gc.Equals, units)
				c.Check(model.Model().Life, gc.Equals, life.Dying)
			}
			return err
		})
	})
	insist(c, func() error {
		return third.View(s.ctx, func(r store.Reader) error {
			c.Check(store.Keys(r, "model/"+removed.UUID), gc.HasLen, 0)
			return nil
		})
	})
}
