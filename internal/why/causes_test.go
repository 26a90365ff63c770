package why_test

import (
	"time"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/vitals"
	"github.com/grigri-dev/grigri/internal/why"
)

type causeTest struct {
	about string
	spoil func(*world)
	// subjects is separated by commas, and want is an outline.
	subjects string
	want     []string
}

func causeTests() []causeTest {
	const (
		resolveDB = " [resolved db/0] [resolved --no-retry db/0]"
		restart1  = " [ssh 1 sudo systemctl restart jujud-machine-1]"
		remove1   = " [remove-machine --force --no-wait 1]"
	)
	data := func(s state.Storage) func(*world) {
		s.ID, s.Machine = "data/0", "0"
		return func(w *world) { w.Storage = []state.Storage{s} }
	}
	return []causeTest{{
		about: "a settled model",
		spoil: func(*world) {},
	}, {
		about: "a migration that can be aborted",
		spoil: func(w *world) {
			w.Model.Owner, w.Model.Name = "admin", "shop"
			w.Migration.Phase, w.Migration.Since = "IMPORT", w.Now.Add(-2*time.Hour)
		},
		want: []string{"migration controller [migrate --abort admin/shop]"},
	}, {
		about: "a migration that has failed",
		spoil: func(w *world) { w.migrate(params.PhaseAbortDone, time.Minute) },
		want:  []string{"failed-migration controller [migrate admin/prod west]"},
	}, {
		about: "a migration that failed long ago",
		spoil: func(w *world) { w.migrate(params.PhaseAbortDone, 2*time.Hour) },
	}, {
		about: "a migration that its operator aborted",
		spoil: func(w *world) { w.migrate(params.PhaseAbortDone, time.Minute); w.Migration.Withdrawn = true },
	}, {
		about: "what a restored backup lacks",
		spoil: func(w *world) { w.Strays = []state.Stray{{Kind: "machine", ID: "7"}} },
		want:  []string{"stray machine 7 [dismiss-strays]"},
	}, {
		about: "an upgrade waits for a machine",
		spoil: func(w *world) {
			w.Upgrades.Pending, w.Upgrades.Notes = []string{"1"}, map[string]string{"1": "upgrading"}
			w.lose("1")
		},
		subjects: "1",
		want:     []string{"lost-agent machine 1" + restart1 + remove1},
	}, {
		about: "a machine that restarts to try a new agent is not lost",
		spoil: func(w *world) { w.try("1", time.Minute); w.lose("1", "web/1") },
		want:  []string{"upgrade~ unit web/1 < machine 1"},
	}, {
		about: "nor are the units that wait for its upgrade steps",
		spoil: func(w *world) { w.try("1", time.Minute); w.lose("web/1") },
		want:  []string{"upgrade~ unit web/1 < machine 1"},
	}, {
		about: "it is lost once the old agent should be back",
		spoil: func(w *world) { w.try("1", time.Hour); w.lose("1", "web/1") },
		want:  []string{"lost-agent unit web/1 < machine 1" + restart1 + remove1},
	}, {
		about: "an upgrade that is going back cannot be called off",
		spoil: func(w *world) { w.Upgrades.Controller, w.Upgrades.ControllerPhase = "going back", state.Reverting },
		want:  []string{"upgrade~ controller"},
	}, {
		about: "the controller has gone back",
		spoil: func(w *world) {
			w.Model.IsController, w.Upgrades.Phase, w.Upgrades.From = true, state.CalledOff, version.MustParse("3.6.14.1")
		},
		want: []string{"failed-upgrade controller [upgrade-controller] [upgrade-controller --agent-version 3.6.14.1]"},
	}, {
		about: "a machine has gone back",
		spoil: func(w *world) { w.Upgrades.Failed, w.Upgrades.To = []string{"1"}, version.MustParse("3.6.14.2") },
		want:  []string{"failed-upgrade machine 1 [upgrade-model --agent-version 3.6.14.2]"},
	}, {
		about: "the controller's upgrade holds hooks back",
		spoil: func(w *world) {
			w.Upgrades.Controller, w.Upgrades.Holding = "upgrading the controller", map[string]bool{"1": true}
			w.awaitLock("web/1", "machine 1")
		},
		subjects: "web/1",
		want:     []string{"upgrade~ unit web/1 < machine 1 < controller [upgrade-controller --abort]"},
	}, {
		about: "a failed hook holds up the model, and its echoes are grouped",
		spoil: func(w *world) {
			w.Applications, w.Machines, w.Relations = w.Applications[:1], w.Machines[:1], nil
			w.Model.Life, w.Machines[0].Life = life.Dying, life.Dying
			w.fail("db/0", "stop")
		},
		want: []string{"failed-hook model prod < application db < unit db/0 +0" + resolveDB},
	}, {
		about:    "another's trouble is not the subject's",
		spoil:    func(w *world) { w.fail("db/0", "start") },
		subjects: "web,1",
	}, {
		about: "only the failures of one application are alike",
		spoil: func(w *world) { w.fail("db/0", "start"); w.fail("web/0", "start"); w.fail("web/1", "start") },
		want: []string{
			"failed-hook unit db/0" + resolveDB,
			"failed-hook unit web/0 =web/1 [resolved web/0 web/1] [resolved --no-retry web/0 web/1]",
		},
	}, {
		about: "forced removals leave work for the cloud",
		spoil: func(w *world) {
			w.LeftoverMachines = []state.Machine{{ID: "1/lxd/0"}}
			w.LeftoverStorage = []state.Storage{{ID: "data/0", Life: life.Dying}}
		},
		want: []string{"leftover machine 1/lxd/0 [why 1]", "leftover storage data/0"},
	}, {
		about: "an application at its minimum",
		spoil: func(w *world) { w.Applications[1].MinUnits = 2 },
	}, {
		about: "a minimum waits for a scaler that fails",
		spoil: func(w *world) {
			w.Applications[1].MinUnits = 3
			w.Failing[why.Entity{Kind: "engine"}] = []agentapi.FailingWorker{{Name: "application-scaler"}}
		},
		subjects: "web",
		want:     []string{"failing-worker application web < engine [debug-log --replay --no-tail --level ERROR]"},
	}, {
		about: "a minimum waits for a lost unit",
		spoil: func(w *world) { w.Applications[1].MinUnits, w.LostUnitTimeout = 2, time.Minute; w.lose("1", "web/1") },
		want:  []string{"lost-agent application web < unit web/1 < machine 1" + restart1 + remove1},
	}, {
		about: "a stand-in is lost too",
		spoil: func(w *world) {
			w.Applications[1].MinUnits, w.LostUnitTimeout, w.unit("web/1").StandsInFor = 1, time.Minute, "web/0"
			w.lose("web/0", "1", "web/1")
		},
		want: []string{
			"lost-agent unit web/1 < machine 1" + restart1 + remove1,
			"lost-agent unit web/0 [engine 0] [remove-unit --force --no-wait web/0]",
			"below-minimum application web [remove-unit --force --no-wait web/0 web/1] [set-min-units web 0]",
		},
	}, {
		about: "a pause holds up a removal",
		spoil: func(w *world) {
			w.Applications[0].Life = life.Dying
			w.Applications[0].Units[0].Pause = agentapi.Pause{By: "alice", Since: w.Now}
		},
		want: []string{"paused application db < unit db/0 [resume db/0] [remove-unit --force --no-wait db/0]"},
	}, {
		about: "a transfer of leadership waits for the leader's hook",
		spoil: func(w *world) {
			w.Applications[1].Leader, w.Applications[1].Handover = "web/0", state.Handover{To: "web/1", Since: w.Now}
			w.execute("web/0", "running", map[string]string{status.KeyHook: "start", status.KeyStarted: "2026-03-01T11:00:00Z"})
		},
		want: []string{"running-hook application web < unit web/0 [cancel-hook web/0]"},
	}, {
		about: "a slow hook holds the lock, and comes before a quick one",
		spoil: func(w *world) {
			w.execute("db/0", "running", map[string]string{status.KeyHook: "install"})
			w.addUnit("web/2", "1")
			w.execute("web/1", "running", map[string]string{status.KeyHook: "start", status.KeyStarted: "2026-03-01T11:00:00Z"})
			w.awaitLock("web/2", "web/1")
		},
		want: []string{"running-hook unit web/2 < unit web/1 [cancel-hook web/1]", "running-hook~ unit db/0 [cancel-hook db/0]"},
	}, {
		about: "a machine's task holds the lock that a unit's task waits for",
		spoil: func(w *world) {
			w.Tasks[entity("0")] = []state.Task{{QueuedTask: agentapi.QueuedTask{ID: 7, Status: agentapi.TaskRunning}, Started: w.Now.Add(-time.Hour)}}
			w.Tasks[entity("db/0")] = []state.Task{{
				QueuedTask: agentapi.QueuedTask{ID: 8, Status: agentapi.TaskPending},
				Message:    "waiting for the machine lock" + agentapi.HeldBy + "machine 0 (running action juju-exec, task 7)",
			}}
		},
		subjects: "db",
		want:     []string{"running-task unit db/0 < machine 0 [cancel-task 7]"},
	}, {
		about: "units that seem to wait for each other",
		spoil: func(w *world) { w.awaitLock("db/0", "web/0"); w.awaitLock("web/0", "db/0") },
		want:  []string{"in-progress~ unit db/0 < unit web/0"},
	}, {
		about: "whatever takes too long is stuck, even with no known cause",
		spoil: func(w *world) { w.execute("db/0", "fetching a charm", nil); w.Now = w.Now.Add(time.Hour) },
		want:  []string{"in-progress unit db/0 [engine db/0]"},
	}, {
		about: "a lost machine hides its unit's error, which nobody could resolve",
		spoil: func(w *world) { w.fail("web/1", "start"); w.lose("1", "web/1") },
		want:  []string{"lost-agent unit web/1 < machine 1" + restart1 + remove1},
	}, {
		about: "a container is lost with its host",
		spoil: func(w *world) { w.addMachine("1/lxd/0"); w.lose("1", "1/lxd/0") },
		want:  []string{"lost-agent machine 1/lxd/0 < machine 1" + restart1 + remove1},
	}, {
		about: "a stopped instance that has data",
		spoil: func(w *world) {
			w.lose("1")
			w.Machines[1].Status.Instance.Status = status.Stopped
			w.Storage = []state.Storage{{ID: "data/0", Life: life.Alive, Machine: "1", Used: true}}
		},
		want: []string{"lost-agent machine 1 [lxc start i-1] [remove-machine --force --no-wait --destroy-storage 1]"},
	}, {
		about: "a subordinate is lost alone",
		spoil: func(w *world) { w.addUnit("log/0", "0").Principal = "db/0"; w.lose("log/0") },
		want:  []string{"lost-agent unit log/0 [engine 0] [remove-unit --force --no-wait db/0]"},
	}, {
		about: "refused credentials",
		spoil: func(w *world) { w.Absent[entity("1")] = why.Absence{Refusals: 3, LastRefusal: w.Now} },
		want:  []string{"refused-credentials machine 1 [reissue-credentials 1]" + remove1},
	}, {
		about: "an agent that has stopped trying is lost",
		spoil: func(w *world) { w.Absent[entity("1")] = why.Absence{Refusals: 3, LastRefusal: w.Now.Add(-time.Hour)} },
		want:  []string{"lost-agent machine 1" + restart1 + remove1},
	}, {
		about: "a machine that failed to start",
		spoil: func(w *world) {
			w.lose("1", "web/1")
			w.unit("web/1").Agent.Status = status.Allocating
			w.Machines[1].Status = state.MachineStatus{Agent: status.Info{Status: status.Pending}, Instance: status.Info{Status: status.ProvisioningError}}
		},
		want: []string{"pending-machine unit web/1 < machine 1 [retry-provisioning 1]" + remove1},
	}, {
		about: "a machine waits for a failing provisioner, but not for a failing pruner",
		spoil: func(w *world) {
			w.addMachine("2").Status = state.MachineStatus{Agent: status.Info{Status: status.Pending}, Instance: status.Info{Status: status.Pending}}
			w.Failing[why.Entity{Kind: "engine"}] = []agentapi.FailingWorker{{Name: "action-pruner"}, {Name: "compute-provisioner"}}
		},
		subjects: "2",
		want:     []string{"failing-worker machine 2 < engine [debug-log --replay --no-tail --level ERROR]"},
	}, {
		about: "an agent that its machine cannot start is not also lost",
		spoil: func(w *world) {
			w.lose("db/0")
			w.Failing[entity("db/0")] = []agentapi.FailingWorker{{Name: agentapi.DeployerWorker}}
		},
		want: []string{"failing-worker unit db/0 [debug-log --replay --no-tail --include machine-0] [remove-unit --force --no-wait db/0]"},
	}, {
		about: "an instance that will not stop",
		spoil: func(w *world) {
			machine := w.addMachine("2")
			machine.Life, machine.Status.Instance.Data = life.Dead, map[string]string{status.KeyNextRetry: "2026-03-01T12:00:30Z"}
			w.lose("2")
		},
		want: []string{"failed-instance machine 2 < machine 2"},
	}, {
		about: "one of several controllers is down",
		spoil: func(w *world) { w.Machines[0].IsController, w.Machines[1].IsController = true, true; w.lose("1") },
		want:  []string{"lost-agent machine 1" + restart1 + remove1 + " [enable-ha]"},
	}, {
		about: "a controller is slow to join",
		spoil: func(w *world) {
			machine := &w.Machines[1]
			machine.IsController, machine.Seat.Stage, machine.Status.Agent.Since = true, state.Learning, w.Now.Add(-time.Hour)
		},
		want: []string{"in-progress machine 1 [engine 1]"},
	}, {
		about: "a unit with no host",
		spoil: func(w *world) {
			unit := w.addUnit("db/1", "")
			unit.Agent.Status, unit.Workload.Message = status.Allocating, "waiting for machine: there is no empty machine"
			w.lose("db/1")
		},
		want: []string{"no-machine unit db/1 [add-machine ssh:USER@HOST]"},
	}, {
		about: "a removal waits for the far end of a relation",
		spoil: func(w *world) {
			w.application("db").Life, w.application("db").Units, w.Relations[0].Life = life.Dying, nil, life.Dying
			w.Members[4] = []string{"web/0", "web/1"}
			w.fail("web/1", "in-relation-broken")
		},
		subjects: "db",
		want:     []string{"failed-hook application db < relation web:in db:out < unit web/1 [resolved web/1] [resolved --no-retry web/1]"},
	}, {
		about: "a blocked charm holds up no removal",
		spoil: func(w *world) {
			w.Relations[0].Life, w.Members[4] = life.Dying, []string{"web/0"}
			w.unit("web/0").Workload.Status = status.Blocked
		},
		want: []string{"charm-status unit web/0", "in-progress~ relation web:in db:out"},
	}, {
		about: "a principal waits for its subordinate",
		spoil: func(w *world) {
			w.addUnit("log/0", "0").Principal = "db/0"
			w.unit("db/0").Life, w.unit("log/0").Life = life.Dying, life.Dying
			w.Failing[entity("log/0")] = []agentapi.FailingWorker{{Name: "uniter"}}
		},
		want: []string{"failing-worker unit db/0 < unit log/0 [debug-log --replay --no-tail --include unit-log-0] [remove-unit --force --no-wait log/0]"},
	}, {
		about: "storage that the charm needs will not attach",
		spoil: func(w *world) {
			w.application("db").Charm.Meta.Storage = map[string]charm.Storage{"data": {CountMin: 1}}
			data(state.Storage{Life: life.Alive, Unit: "db/0", Problem: "full"})(w)
		},
		want: []string{"failed-storage unit db/0 < storage data/0 [remove-unit db/0]"},
	}, {
		about: "storage will not be destroyed",
		spoil: data(state.Storage{Life: life.Dying, Problem: "busy"}),
		want:  []string{"failed-storage storage data/0 [remove-storage --force --no-wait data/0]"},
	}, {
		about: "storage waits for its hook",
		spoil: func(w *world) {
			data(state.Storage{Life: life.Alive, Unit: "db/0", Detaching: true})(w)
			w.fail("db/0", "data-storage-detaching")
		},
		subjects: "data/0",
		want:     []string{"failed-hook storage data/0 < unit db/0" + resolveDB},
	}, {
		about: "a machine's clock is out",
		spoil: func(w *world) { w.Vitals = map[string]why.Vitals{"1": {Machine: vitals.Machine{Skew: -time.Hour}}} },
		want:  []string{"clock-skew machine 1 [doctor]"},
	}, {
		about: "storage that is kept is settled",
		spoil: data(state.Storage{Life: life.Alive, Used: true}),
	}, {
		about: "a rolling refresh has halted",
		spoil: func(w *world) { w.application("web").Rollout = &state.Rollout{Total: 2, Unit: "web/1", Halted: true} },
		want:  []string{"halted-refresh application web [refresh --rollback web]"},
	}}
}
