package why

import (
	"time"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

// Entity is something that can be unsettled.
type Entity = params.CauseEntity

// EntityOf returns the entity of a machine's or a unit's agent.
func EntityOf(agent names.Tag) Entity { return Entity{Kind: agent.Kind(), ID: agent.Id()} }

func applicationEntity(name string) Entity { return Entity{Kind: "application", ID: name} }
func unitEntity(name string) Entity        { return Entity{Kind: "unit", ID: name} }
func machineEntity(id string) Entity       { return Entity{Kind: "machine", ID: id} }
func storageEntity(id string) Entity       { return Entity{Kind: "storage", ID: id} }

func relationEntity(relation state.Relation) Entity {
	return Entity{Kind: "relation", ID: relation.Key()}
}

// modelEngine is the workers that the controller runs for the model.
func modelEngine() Entity { return Entity{Kind: "engine"} }

// controllerEntity has the causes that bear on every subject.
func controllerEntity() Entity { return Entity{Kind: "controller"} }

// Snapshot is all that an explanation is made from.
type Snapshot struct {
	state.Overview
	Now       time.Time
	CloudType string
	// LostUnitTimeout is the model's setting.
	LostUnitTimeout time.Duration
	// Migration is the latest, and MigrationActivity what its phase does.
	Migration         state.Migration
	MigrationActivity string
	// Members names the units that have yet to leave each relation that is being removed.
	Members map[int][]string
	// Tasks has each machine's and unit's tasks that have begun, and the next that has not.
	Tasks map[Entity][]state.Task
	// Failing has the workers that keep failing.
	Failing map[Entity][]agentapi.FailingWorker
	// LeftoverMachines and LeftoverStorage are gone from the model, and not yet from the cloud.
	LeftoverMachines []state.Machine
	LeftoverStorage  []state.Storage
	// Absent has every machine and unit whose agent is not connected.
	Absent map[Entity]Absence
	// Vitals has, by id, the machines that have reported their clocks and disks.
	Vitals map[string]Vitals
}

// Absence is what is known of an agent that is not connected. All of it may be zero.
type Absence struct {
	Since time.Time
	// Refusals counts its logins with wrong credentials, the last of them from Source.
	Refusals                  int
	FirstRefusal, LastRefusal time.Time
	Source                    string
}

// With combines what two controllers know of one agent.
func (a Absence) With(b Absence) Absence {
	if b.LastRefusal.After(a.LastRefusal) {
		a, b = b, a
	}
	if b.Refusals > 0 && b.FirstRefusal.Before(a.FirstRefusal) {
		a.FirstRefusal = b.FirstRefusal
	}
	a.Since, a.Refusals = latest(a.Since, b.Since), a.Refusals+b.Refusals
	return a
}

// Read returns what the store has of a snapshot, which is all but Now, Vitals and the entries of Absent.
func Read(v state.ModelView) Snapshot {
	s := Snapshot{
		Overview:  v.Overview(),
		CloudType: v.Cloud().Type,
		Members:   map[int][]string{},
		Tasks:     map[Entity][]state.Task{},
		Failing:   map[Entity][]agentapi.FailingWorker{},
		Absent:    map[Entity]Absence{},
	}
	s.LostUnitTimeout = v.Config().LostUnitTimeout()
	s.LeftoverMachines, s.LeftoverStorage = v.LeftoverMachines(), v.LeftoverStorage()
	if s.Migration = v.Migration(s.Model.UUID); s.Migration.Phase.Running() {
		s.MigrationActivity = v.MigrationActivity()
	}
	for _, relation := range s.Relations {
		if relation.Life != life.Alive {
			s.Members[relation.ID] = v.Members(relation.ID)
		}
	}
	failing := v.FailingWorkers()
	s.Failing[modelEngine()] = failing[names.NewModelTag(s.Model.UUID).String()]
	for _, agent := range s.Agents() {
		if workers := failing[agent.String()]; len(workers) > 0 {
			s.Failing[EntityOf(agent)] = workers
		}
		if tasks := currentTasks(v, agent); len(tasks) > 0 {
			s.Tasks[EntityOf(agent)] = tasks
		}
	}
	return s
}

func currentTasks(v state.ModelView, agent names.Tag) []state.Task {
	var tasks []state.Task
	hasNext := false
	for _, queued := range v.TaskQueue(agent) {
		pending := queued.Status == agentapi.TaskPending
		if pending && hasNext {
			continue
		}
		hasNext = hasNext || pending
		if task, err := v.Task(queued.ID); err == nil {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// Agents returns the tag of every machine, and then of every unit.
func (s Snapshot) Agents() []names.Tag {
	var tags []names.Tag
	for _, machine := range s.Machines {
		tags = append(tags, names.NewMachineTag(machine.ID))
	}
	for _, application := range s.Applications {
		for _, unit := range application.Units {
			tags = append(tags, names.NewUnitTag(unit.Name))
		}
	}
	return tags
}
