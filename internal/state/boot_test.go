package state_test

import (
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

type bootSuite struct{ fixture }

var _ = gc.Suite(&bootSuite{})

// shown is machine 0's instance status, and the message that "grigri status" prefers.
func (s *bootSuite) shown(c *gc.C) string {
	current := statetest.Read(c, s.Model, func(v state.ModelView) state.MachineStatus { return v.MachineStatus("0") })
	if current.Agent.Message != "" {
		current.Instance.Message = current.Agent.Message
	}
	return string(current.Instance.Status) + ": " + current.Instance.Message
}

func (s *bootSuite) startInstance(c *gc.C) {
	must(s.Model.AddMachine(s.ctx, state.MachineArgs{}))(c)
	ok(c, s.Model.SetMachineCredentials(s.ctx, "0", statetest.AgentPassword, statetest.Nonce))
	ok(c, s.Model.SetInstance(s.ctx, "0", statetest.Instance("0")))
}

func (s *bootSuite) report(host, step, failure string) error {
	return s.Model.ReportBoot(s.ctx, "0", state.BootReport{Host: host, Hostname: host, Base: "debian@12", Step: step, Failure: failure})
}

func (s *bootSuite) pass(c *gc.C, d time.Duration) {
	s.clock.Advance(d)
	s.clean(c)
}

func (s *bootSuite) retry() error { return s.Model.RetryProvisioning(s.ctx, "0") }

// login logs in as machine 0 with a password that is also the nonce.
func (s *bootSuite) login(secret string) error {
	return errorOf(s.State.Authenticate(s.ctx, s.Model.UUID(), names.NewMachineTag("0"), secret, secret))
}

// reserve asks for user-data that consists of its password.
func (s *bootSuite) reserve(args state.ReserveArgs) (state.Reservation, error) {
	args.Password = password.Random()
	args.Nonce = args.Password
	if args.Connected == nil {
		args.Connected = func(string) bool { return false }
	}
	args.Render = func(agentapi.ProvisioningInfo, string) (string, error) { return args.Password, nil }
	return s.Model.ReserveMachine(s.ctx, args)
}

func (s *bootSuite) TestSilenceIsTimedFromTheLastStep(c *gc.C) {
	s.startInstance(c)
	s.pass(c, 20*time.Minute)
	c.Check(s.shown(c), gc.Matches, "provisioning error: no agent after the boot-timeout of 20m0s: the instance has not reported; .*")

	for range 2 {
		ok(c, s.report("a", "update the packages", ""))
		s.pass(c, 19*time.Minute)
		c.Check(s.shown(c), gc.Equals, "running: installing the agent: update the packages")
	}
	s.pass(c, time.Minute)
	c.Check(s.shown(c), gc.Matches, `provisioning error: .*: nothing has been heard since the step "update the packages" began`)

	ok(c, s.Model.SetMachineStatus(s.ctx, "0", status.Info{Status: status.Started}))
	c.Check(s.shown(c), gc.Equals, "running: Running")
	c.Check(s.clean(c), gc.Equals, time.Duration(0))
	s.refused(c, errors.AlreadyExists, "machine 0 already has an agent", func() error { return s.report("a", "start the agent", "") })
	s.refused(c, errors.NotValid, ".*: its agent has already started", s.retry)
}

func (s *bootSuite) TestFailureReportedBeforeTheInstanceIsRecordedIsKept(c *gc.C) {
	must(s.Model.AddMachine(s.ctx, state.MachineArgs{}))(c)
	ok(c, s.Model.SetMachineCredentials(s.ctx, "0", statetest.AgentPassword, statetest.Nonce))
	ok(c, s.report("a", "check the system", "no systemd"))
	ok(c, s.Model.SetInstance(s.ctx, "0", statetest.Instance("0")))
	s.pass(c, time.Hour)
	c.Check(s.shown(c), gc.Equals, "provisioning error: cannot check the system: no systemd")
}

func (s *bootSuite) TestRetryShutsOutTheFailedInstance(c *gc.C) {
	s.startInstance(c)
	s.refused(c, errors.NotValid, ".*: it has not failed: Running", s.retry)
	ok(c, s.report("a", "download the agent", "disk full"))
	ok(c, s.retry())
	c.Check(s.shown(c), gc.Equals, "pending: starting again")
	s.view(c, func(v state.ModelView) { c.Check(must(v.Machine("0"))(c).Provisioned(), jc.IsFalse) })
	_, err := s.State.Authenticate(s.ctx, s.Model.UUID(), names.NewMachineTag("0"), statetest.AgentPassword, statetest.Nonce)
	c.Check(errors.Is(err, errors.Unauthorized), jc.IsTrue)
}

func (s *bootSuite) TestOnlyOneHostTakesAReservedMachine(c *gc.C) {
	r := must(s.reserve(state.ReserveArgs{}))(c)
	c.Check(s.shown(c), gc.Equals, "pending: waiting for a host to boot its user-data, which expires at 2026-01-03T03:04:05Z")
	c.Check(errors.Is(s.login(r.UserData), errors.NotProvisioned), jc.IsTrue)
	ok(c, s.report("a", "join the controller", ""))
	ok(c, s.login(r.UserData))
	s.view(c, func(v state.ModelView) {
		machine := must(v.Machine("0"))(c)
		c.Check([]string{machine.Instance.ID, machine.Base}, jc.DeepEquals, []string{"manual:a", "debian@12"})
	})
	second := func() error { return s.report("b", "join the controller", "") }
	s.refused(c, errors.AlreadyExists, `machine 0 has been taken by the host "a"; .*`, second)

	ok(c, s.report("a", "download the agent", "disk full"))
	ok(c, s.retry())
	ok(c, second())
}

func (s *bootSuite) TestUserDataExpires(c *gc.C) {
	args := state.ReserveArgs{Name: "web", Lifetime: time.Hour}
	first := must(s.reserve(args))(c)
	s.pass(c, time.Hour)
	c.Check(errors.Is(s.login(first.UserData), errors.Unauthorized), jc.IsTrue)
	c.Check(s.shown(c), gc.Matches, `provisioning error: its user-data expired unused at 2026-01-02T04:04:05Z; run ".* --reissue 0"`)
	s.refused(c, errors.NotValid, ".*expired at .*--reissue.*", func() error { return errorOf(s.reserve(args)) })
	s.refused(c, errors.NotValid, ".*no longer valid.*--reissue 0.*", s.retry)

	// A host that comes at the last moment may finish, and its agent's own password lasts.
	args.Reissue = true
	second := must(s.reserve(args))(c)
	s.pass(c, time.Hour-time.Second)
	ok(c, s.report("a", "join the controller", ""))
	s.pass(c, 10*time.Minute)
	ok(c, s.login(second.UserData))
	ok(c, s.Model.SetPassword(s.ctx, names.NewMachineTag("0"), second.UserData))
	s.pass(c, 48*time.Hour)
	ok(c, s.login(second.UserData))
}

func (s *bootSuite) TestANameGivesTheSameUserDataUntilReissued(c *gc.C) {
	web := state.ReserveArgs{Name: "web"}
	first := must(s.reserve(web))(c)
	ok(c, s.report("a", "join the controller", ""))
	s.unchanged(c, func() {
		again := must(s.reserve(web))(c)
		c.Check([]any{again.Machine, again.UserData, again.New, again.Joined}, jc.DeepEquals, []any{"0", first.UserData, false, true})
	})

	rebuilt := must(s.reserve(state.ReserveArgs{Machine: "0", Reissue: true}))(c)
	c.Check(errors.Is(s.login(first.UserData), errors.Unauthorized), jc.IsTrue)
	c.Check(must(s.reserve(web))(c).UserData, gc.Equals, rebuilt.UserData)
	ok(c, s.report("b", "join the controller", ""))
	ok(c, s.login(rebuilt.UserData))

	must(s.Model.DestroyMachine(s.ctx, "0", gently))(c)
	s.refused(c, state.ErrNotAlive, ".*machine 0 is being removed.*", func() error { return errorOf(s.reserve(web)) })
	s.finishMachine(c, "0")
	c.Check(must(s.reserve(web))(c).Machine, gc.Equals, "1")
}

func (s *bootSuite) TestBadReservationsChangeNothing(c *gc.C) {
	must(s.reserve(state.ReserveArgs{Name: "web"}))(c)
	statetest.AddMachine(c, s.Model)
	for _, test := range []struct {
		args state.ReserveArgs
		kind error
		want string
	}{
		{state.ReserveArgs{Name: "a/$b\n"}, errors.NotValid, `"a/\$b\\n" is not a name.*`},
		{state.ReserveArgs{Lifetime: 31 * 24 * time.Hour}, errors.NotValid, ".*the limit is 30 days"},
		{state.ReserveArgs{Reissue: true}, errors.NotValid, "a reissue needs.*"},
		{state.ReserveArgs{Reissue: true, Name: "db"}, errors.NotFound, `no machine has the name "db".*`},
		{state.ReserveArgs{Reissue: true, Machine: "1"}, errors.NotValid, "machine 1 was not added with --cloud-init"},
		{state.ReserveArgs{Reissue: true, Name: "web", Connected: func(string) bool { return true }}, errors.Forbidden, ".*still connected.*"},
		{state.ReserveArgs{Name: "web", MachineArgs: state.MachineArgs{Base: "debian@12"}}, errors.AlreadyExists, ".*another base.*"},
		{state.ReserveArgs{Name: "web", MachineArgs: state.MachineArgs{Constraints: must(constraints.Parse("mem=1G"))(c)}}, errors.AlreadyExists, ".*other constraints.*"},
	} {
		s.refused(c, test.kind, "cannot issue user-data: "+test.want, func() error { return errorOf(s.reserve(test.args)) })
	}
}
