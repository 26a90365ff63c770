package migration_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/provider/providers"
	"github.com/grigri-dev/grigri/internal/secrets"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

type migrationSuite struct{ fixture }

var _ = gc.Suite(&migrationSuite{})

// arrive finishes the migration, beginning another if that one is aborted, and then makes the target the source.
func (s *migrationSuite) arrive(c *gc.C, want []state.Record) (retried bool) {
	end := s.runTo(c, params.PhaseDone)
	if retried = end.Phase == params.PhaseAbortDone; retried {
		c.Assert(s.source.export(c), jc.DeepEquals, want)
		s.begin(c)
		end = s.runTo(c, params.PhaseDone)
	}
	c.Assert(end.Phase, gc.Equals, params.PhaseDone, gc.Commentf("%s", end.Problem))
	c.Check(end.Ticket, gc.Equals, "")
	c.Assert(s.target.export(c), jc.DeepEquals, want)
	c.Assert(s.source.State.ResumeJobs(s.ctx), jc.ErrorIsNil)
	c.Check(s.source.export(c), gc.HasLen, 0)
	s.source, s.target = s.target, s.source
	return retried
}

func (s *migrationSuite) TestThereAndBack(c *gc.C) {
	_, err := s.model().AddUserSecret(s.ctx, secrets.Update{Content: secrets.Content{"password": []byte("<hunter2>")}})
	c.Assert(err, jc.ErrorIsNil)
	credential := names.NewCloudCredentialTag("local/admin/key")
	content := params.CloudCredential{AuthType: "empty"}
	c.Assert(s.source.State.SetCloudCredential(s.ctx, credential, content), jc.ErrorIsNil)
	c.Assert(s.model().SetCloudCredential(s.ctx, credential), jc.ErrorIsNil)
	blob, err := s.source.Blobs.Put(strings.NewReader("an agent"), 100)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(s.source.State.AddAgentBinary(s.ctx, tools.Tools{Version: version.CurrentBinary(), SHA256: blob.SHA256}), jc.ErrorIsNil)
	c.Assert(s.model().SetMinUnits(s.ctx, "db", 2), jc.ErrorIsNil)
	want, record := s.source.export(c), statetest.Read(c, s.model(), state.ModelView.Model)

	for range 2 {
		s.begin(c)
		c.Check(s.arrive(c, want), jc.IsFalse)
		statetest.Read(c, s.source.State.Model(modelUUID), func(v state.ModelView) bool {
			c.Check(v.Model(), jc.DeepEquals, record)
			c.Check(v.Leader("db"), gc.Equals, "db/1")
			c.Check(v.Scaled(), gc.HasLen, 1)
			c.Check(v.CloudCredentials("admin"), gc.HasLen, 1)
			c.Check(v.BlobsInUse(), gc.HasLen, 3)
			c.Check(s.source.Blobs.Missing(v.BlobsInUse()), gc.HasLen, 0)
			return true
		})
		var logged []string
		c.Check(s.source.Logs.Read(s.ctx, modelUUID, logstore.Query{Replay: true}, func(r logstore.Record) error {
			logged = append(logged, r.Message)
			return nil
		}), jc.ErrorIsNil)
		c.Check(logged, jc.DeepEquals, []string{"before"})

		for tag, password := range map[names.Tag]string{names.NewUnitTag("db/0"): statetest.AgentPassword, names.NewUserTag("admin"): statetest.AdminPassword} {
			_, err := s.target.State.Authenticate(s.ctx, modelUUID, tag, password, "")
			to, _ := params.RedirectOf(err)
			c.Check(to.Alias, gc.Equals, s.source.name)
			_, err = s.source.State.Authenticate(s.ctx, modelUUID, tag, password, "")
			c.Check(err, jc.ErrorIsNil)
		}
	}
}

// Neither side keeps anything in memory, so to die is to lose a request or its
// reply, and then to be away: briefly, or until every deadline and ticket has expired.
func (s *migrationSuite) TestEitherSideMayDieAtAnyStep(c *gc.C) {
	want := s.source.export(c)
	for _, at := range []struct {
		phase params.MigrationPhase
		step  string
	}{
		{params.PhaseQuiesce, ""},
		{params.PhaseImport, "begin"}, {params.PhaseImport, "records"}, {params.PhaseImport, "verify"},
		{params.PhaseValidation, "check"}, {params.PhaseValidation, "activate"},
		{params.PhaseSuccess, "settled"}, {params.PhaseLogTransfer, "log"}, {params.PhaseReap, "close"},
	} {
		for variant := range 8 {
			sourceDies, delivered, long := variant&1 != 0, variant&2 != 0, variant&4 != 0
			c.Logf("%v: the source dies: %t, the request arrives: %t, for long: %t", at, sourceDies, delivered, long)
			s.begin(c)
			s.runTo(c, at.phase)

			ctx, kill := context.WithCancel(s.ctx)
			if at.step != "" {
				died := make(chan struct{})
				s.proxy.failAt(at.step, func(deliver func()) {
					defer close(died)
					if delivered {
						deliver()
					}
					if sourceDies {
						kill()
					}
				})
				s.step(ctx, c)
				<-died
			}
			kill()
			if _, here := s.source.migration(c); here && !sourceDies && at.phase != params.PhaseQuiesce {
				s.proxy.down(true)
				s.step(s.ctx, c)
				s.proxy.down(false)
			}
			if long {
				s.clock.Advance(24 * time.Hour)
				c.Assert(s.target.State.ResumeJobs(s.ctx), jc.ErrorIsNil)
			}
			s.checkOneOwner(c)
			_, taken := s.target.migration(c)
			c.Assert(s.arrive(c, want), gc.Equals, long && !taken)
		}
	}
}

func (s *migrationSuite) TestInDoubtNobodyButTheTargetDecides(c *gc.C) {
	s.begin(c)
	s.proxy.failAt("activate", func(func()) { s.proxy.down(true) })
	s.runTo(c, params.PhaseValidation)
	for range 25 {
		s.step(s.ctx, c)
		s.clock.Advance(time.Minute)
	}
	c.Check(s.model().AbortMigration(s.ctx, "admin", false), gc.ErrorMatches, `(?s).*controller west may have taken the model.*`)
	c.Check(statetest.Read(c, s.model(), state.ModelView.Status).Message, gc.Matches,
		`migrating to west: VALIDATION, due by .*: waiting for the target to say whether it has taken the model \(the source cannot reach controller west.*`)
	c.Check(errors.Is(s.source.State.DestroyController(s.ctx, true, state.Removal{Force: true}), state.ErrMigrating), jc.IsTrue)

	c.Check(s.model().AbortMigration(s.ctx, "admin", true), jc.ErrorIsNil)
	c.Check(s.runTo(c, params.PhaseDone).Phase, gc.Equals, params.PhaseAbortDone)
}

func (s *migrationSuite) TestANameTakenAtTheLastMomentAborts(c *gc.C) {
	s.begin(c)
	s.proxy.failAt("activate", func(func()) {
		_, err := s.target.State.AddModel(s.ctx, state.ModelArgs{Name: "default", Owner: "admin"})
		c.Check(err, jc.ErrorIsNil)
	})
	c.Check(s.runTo(c, params.PhaseDone).Problem, gc.Equals, "in phase VALIDATION: the target already has a model called admin/default")
	c.Assert(s.target.State.ResumeJobs(s.ctx), jc.ErrorIsNil)
	c.Check(s.target.export(c), gc.HasLen, 0)
}

func (s *migrationSuite) TestChangesAreRefusedMeanwhile(c *gc.C) {
	change := func(user bool, message string) error {
		return s.model().SetMachineStatus(state.ForCaller(s.ctx, user), "0", status.Info{Status: status.Started, Message: message})
	}
	s.begin(c)
	c.Check(errors.Is(change(true, "a"), state.ErrMigrating), jc.IsTrue)
	c.Check(change(false, "a"), jc.ErrorIsNil)
	s.runTo(c, params.PhaseValidation)
	c.Check(errors.Is(change(false, "b"), state.ErrMigrating), jc.IsTrue)
	c.Check(change(false, "a"), jc.ErrorIsNil)

	// The target knows the agents, and admits none.
	_, err := s.target.State.Authenticate(s.ctx, modelUUID, names.NewUnitTag("db/0"), statetest.AgentPassword, "")
	c.Check(errors.Is(err, state.ErrMigrating), jc.IsTrue)
	_, err = s.target.State.Authenticate(s.ctx, modelUUID, names.NewUnitTag("db/0"), "some-other-agents-long-password", "")
	c.Check(errors.Is(err, state.ErrModelNotFound), jc.IsTrue)

	now, _ := s.source.migration(c)
	c.Assert(s.model().ReportMigration(s.ctx, names.NewMachineTag("1"), agentapi.MigrationReport{Attempt: 1, Phase: now.Phase, Problem: "no route"}), jc.ErrorIsNil)
	c.Check(s.source.master(s.clock).Advance(s.ctx, now.MigrationStatus), gc.NotNil)
	c.Check(s.runTo(c, params.PhaseDone).Problem, gc.Equals, "in phase VALIDATION: machine 1 cannot log in to controller west: no route")
	c.Check(change(true, "b"), jc.ErrorIsNil)
	c.Check(s.target.export(c), gc.HasLen, 0)
}

func (s *migrationSuite) TestAHaltedUnitIsNotShownAsRunningItsLastHook(c *gc.C) {
	c.Assert(s.model().UpdateUnit(s.ctx, "db/0", agentapi.UnitUpdate{Agent: &status.Info{Status: status.Executing}}), jc.ErrorIsNil)
	s.begin(c)
	s.runTo(c, params.PhaseImport)
	c.Check(statetest.Read(c, s.model(), func(v state.ModelView) status.Info { return v.UnitStatus("db/0").Agent }).Status, gc.Equals, status.Idle)
}

func (s *migrationSuite) TestChecksNameWhatIsInTheWay(c *gc.C) {
	master := s.source.master(s.clock)
	_, err := s.source.State.AddUser(s.ctx, state.UserArgs{Name: "reader"})
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(s.model().ChangeAccess(s.ctx, state.AccessChange{User: "reader", Level: state.ReadAccess}), jc.ErrorIsNil)
	c.Check(master.Check(s.ctx, s.admit(c)), gc.ErrorMatches, `the target has no user reader: .*`)

	_, err = s.target.State.AddUser(s.ctx, state.UserArgs{Name: "reader"})
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(os.RemoveAll(s.machine), jc.ErrorIsNil)
	c.Check(master.Check(s.ctx, s.admit(c)), gc.ErrorMatches, `the target cannot reach the instances instance-2: .*`)

	admission := s.admit(c)
	master.Release(s.ctx, admission)
	c.Check(master.Check(s.ctx, admission), gc.ErrorMatches, `the target no longer expects the model`)

	_, err = s.model().AddMachine(s.ctx, state.MachineArgs{})
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(s.model().SetMachineStatus(s.ctx, "1", status.Info{Status: status.Error}), jc.ErrorIsNil)
	master.Connected = func(agent names.Tag) bool { return agent.Id() != "3" && agent.Id() != "db/0" }
	c.Check(master.Check(s.ctx, s.admit(c)), gc.ErrorMatches, `3 things are in the way:
  in error: machine 1
  has no instance yet: machine 3
  not connected: machine 3 and unit db/0`)
}

func (s *migrationSuite) TestOnlyTheOwnerCanDestroyTheInstances(c *gc.C) {
	want := s.source.export(c)
	s.begin(c)
	s.arrive(c, want)
	former, owner := s.target.spec, s.source.spec
	p, err := providers.ForType("local")
	c.Assert(err, jc.ErrorIsNil)

	_, err = p.Open(former)
	c.Check(err, gc.ErrorMatches, `the model's machines, in .*, belong to another controller`)
	c.Assert(p.DestroyController(s.ctx, former.Cloud, former.ControllerUUID), jc.ErrorIsNil)
	environ, err := p.Open(owner)
	c.Assert(err, jc.ErrorIsNil)
	instances, err := environ.Instances(s.ctx)
	c.Check(err, jc.ErrorIsNil)
	c.Check(instances, gc.HasLen, 3)

	c.Assert(p.DestroyController(s.ctx, owner.Cloud, owner.ControllerUUID), jc.ErrorIsNil)
	c.Check(filepath.Dir(owner.Cloud.Endpoint), jc.DoesNotExist)
}
