package state

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/controllerconfig"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

const (
	AllBulkSize       = allHistorySize + allTasksSize + controllerconfig.AllSecretsSize + controllerconfig.AllUnitStateSize
	BatchSize         = batchSize
	ModelBatchSize    = modelBatchSize
	MaxTombstones     = maxTombstones
	MaxUnusedCharms   = maxUnusedCharms
	TombstoneLifetime = tombstoneLifetime
	UnusedCharmGrace  = unusedCharmGrace
)

// Inconsistencies lists each broken rule among a model's records: one that is
// missing, one that belongs to no entity, or an entity that nothing will move on.
func (v ModelView) Inconsistencies() []string {
	a := audit{ModelView: v, owned: make(map[string]bool)}
	a.require(v.keys.config())
	a.secrets()
	a.histories()
	a.allow(v.keys.problem(), v.keys.upgrade(), v.keys.networks(), v.keys.firewall())
	a.allowAll(v.keys.counter(""), v.keys.charms())
	a.allow(v.keys.restored())
	a.allowAll(v.keys.strays())
	a.allow(v.keys.failing() + names.NewModelTag(v.keys.uuid).String())
	for _, application := range v.Applications() {
		a.application(application)
	}
	for _, machine := range v.Machines() {
		a.machine(machine)
		a.allowAll(v.keys.hostFacts(machine.ID))
	}
	a.allowAll(v.keys.storagePools())
	for _, s := range v.AllStorage() {
		a.storage(s)
	}
	for _, machine := range v.LeftoverMachines() {
		a.check(!store.Has(v.r, v.keys.machine(machine.ID)), "machine %s is also a leftover", machine.ID)
		if a.allow(v.keys.leftoverMachines() + machine.ID); machine.Host() != "" {
			a.require(v.keys.machine(machine.Host()))
		}
	}
	for _, s := range v.LeftoverStorage() {
		if a.allow(v.keys.leftoverStorage() + s.ID); !s.IsVolume() {
			a.require(v.keys.machine(s.Machine))
		}
	}
	for _, relation := range v.Relations() {
		a.relation(relation)
	}
	for _, cleanup := range v.Cleanups() {
		if cleanup.Kind == removedRelation {
			id, _ := strconv.Atoi(cleanup.Target)
			a.allowAll(v.keys.members(id), v.keys.databags(id))
			a.allow(v.keys.cleanup(cleanup.Kind, cleanup.Target))
		}
	}
	if v.Model().Life != life.Alive {
		a.allow(v.keys.cleanup(dyingModel, v.keys.uuid), v.keys.cleanup(forceModel, v.keys.uuid), v.keys.cleanup(abandonModel, v.keys.uuid))
	}
	a.allowAll(v.keys.cleanup(dyingMachine, ""))
	for _, key := range store.Keys(v.r, v.keys.root()) {
		a.check(a.owned[key], "%s belongs to nothing", key)
	}
	for _, key := range store.BulkKeys(v.r, v.keys.charmState("")) {
		a.check(store.Has(v.r, v.keys.unit(strings.TrimPrefix(key, v.keys.charmState("")))), "%s belongs to nothing", key)
	}
	for _, key := range store.BulkKeys(v.r, v.keys.unsentMetrics("")) {
		a.check(store.Has(v.r, key), "%s belongs to nothing", key)
	}
	return a.broken
}

type audit struct {
	ModelView
	owned  map[string]bool
	broken []string
}

func (a *audit) check(holds bool, format string, args ...any) {
	if !holds {
		a.broken = append(a.broken, fmt.Sprintf(format, args...))
	}
}

func (a *audit) allow(keys ...string) {
	for _, key := range keys {
		a.owned[key] = true
	}
}

func (a *audit) allowAll(prefixes ...string) {
	for _, prefix := range prefixes {
		a.allow(store.Keys(a.r, prefix)...)
	}
}

func (a *audit) require(keys ...string) {
	for _, key := range keys {
		a.check(store.Has(a.r, key), "%s is missing", key)
	}
	a.allow(keys...)
}

func (a *audit) application(application Application) {
	name := application.Name
	a.require(a.keys.application(name), a.keys.charm(application.CharmURL))
	a.allow(a.keys.applicationStatus(name), a.keys.leaderSettings(name), a.keys.meterStatus(name))
	units := a.Units(name)
	for _, unit := range units {
		a.unit(unit)
		a.family(unit)
		a.allow(a.keys.payloads(unit.Name), a.keys.unitResources(unit.Name))
		a.allow(a.keys.metrics(unit.Name), a.keys.unsentMetrics(unit.Name), a.keys.meterStatus(unit.Name))
	}
	if application.Subordinate {
		a.allow(a.keys.cleanup(unrelatedSubordinates, name))
		if len(a.unrelatedUnits(name)) > 0 {
			a.require(a.keys.cleanup(unrelatedSubordinates, name))
		}
	}
	if application.Handover.To != "" {
		a.require(a.keys.cleanup(handoverDeadline, name))
	}
	if application.Life != life.Alive {
		a.check(len(units)+len(a.relationIDs(name)) > 0, "nothing holds up dying %s", name)
		a.allow(a.keys.cleanup(dyingApplication, name), a.keys.cleanup(forceApplication, name))
		if len(aliveUnits(units)) > 0 {
			a.require(a.keys.cleanup(dyingApplication, name))
		}
	}
}

func (a *audit) storage(s Storage) {
	a.allow(a.keys.storage(s.ID), a.keys.cleanup(forceStorage, s.ID))
	if s.Unit != "" {
		a.require(a.keys.unit(s.Unit), a.keys.unitStorage(s.Unit)+s.ID)
	}
	if s.Machine != "" {
		a.require(a.keys.machine(s.Machine), a.keys.machineStorage(s.Machine)+s.ID)
	}
	a.check(s.Unit != "" || s.Machine != "" || s.IsVolume(), "storage %s is nowhere", s.ID)
}

func (a *audit) unit(unit Unit) {
	name := unit.Name
	a.require(a.keys.unit(name), a.keys.unitStatus(name))
	a.allow(a.keys.progress(name), a.keys.statePages()+name, a.keys.ports(name), a.keys.credentials(names.NewUnitTag(name).String()))
	a.allowAll(a.keys.taskQueue(names.NewUnitTag(name).String()))
	if unit.MachineID == "" {
		a.require(a.keys.unassigned() + name)
	} else {
		a.require(a.keys.machine(unit.MachineID), a.keys.hosted(unit.MachineID)+name)
	}
	if unit.Life != life.Alive {
		a.allow(a.keys.cleanup(forceUnit, name))
	}
}

// family checks a unit against its principal, or against the subordinates that it is owed.
func (a *audit) family(unit Unit) {
	a.check(a.isSubordinate(unit.Application()) == (unit.Principal != ""), "%s has the principal %q", unit.Name, unit.Principal)
	if unit.Principal != "" {
		principal, err := a.liveUnit(unit.Principal)
		a.check(err == nil && principal.MachineID == unit.MachineID, "%s is not beside its principal: %v", unit.Name, err)
		a.check(unit.Life != life.Alive || principal.Life == life.Alive, "%s outlives its principal", unit.Name)
		a.check(a.companion(principal, unit.Application()) == unit.Name, "%s is unknown to its principal", unit.Name)
		a.allow(a.keys.subordinates(unit.Principal) + unit.Application())
		return
	}
	machine, _ := a.Machine(unit.MachineID)
	for _, relation := range a.unitRelations(unit) {
		_, subordinate, attaches := a.attachment(relation)
		owed := attaches && a.isMember(relation.ID, unit.Name) && relation.Life == life.Alive &&
			a.effectiveLife(unit) == life.Alive && machine.Life == life.Alive
		a.check(!owed || a.companion(unit, subordinate) != "", "%s has no unit of %s", unit.Name, subordinate)
	}
}

func (a *audit) machine(machine Machine) {
	id := machine.ID
	a.require(a.keys.machine(id), a.keys.machineStatus(id))
	a.allow(a.keys.ingress(id))
	a.allow(a.keys.credentials(names.NewMachineTag(id).String()))
	a.allow(a.keys.boot(id), a.keys.cleanup(bootDeadline, id), a.keys.cleanup(credentialExpiry, id), a.keys.reservation(id))
	if name := lookup[Reservation](a.r, a.keys.reservation(id)).Name; name != "" {
		a.require(a.keys.reservationName(name))
	}
	a.allowAll(a.keys.taskQueue(names.NewMachineTag(id).String()))
	for _, kind := range []string{"lxd", "kvm"} {
		a.allow(a.keys.containerSupport(id, kind), a.keys.counter(containerCounter(id, kind)))
	}
	if host := machine.Host(); host != "" {
		a.require(a.keys.machine(host))
	}
	if machine.Life != life.Alive {
		a.allow(a.keys.cleanup(abandonMachine, id))
	}
	switch units := a.MachineUnits(id); machine.Life {
	case life.Dying:
		a.allow(a.keys.cleanup(forceMachine, id))
		if len(aliveUnits(units)) > 0 {
			a.require(a.keys.cleanup(dyingMachine, id))
		}
	case life.Dead:
		a.check(len(units) == 0 && !a.HasContainers(id), "dead machine %s hosts units or containers", id)
	}
}

func (a *audit) relation(relation Relation) {
	id := strconv.Itoa(relation.ID)
	a.require(a.keys.relation(relation.ID))
	a.allowAll(a.keys.databags(relation.ID))
	for _, endpoint := range relation.Endpoints {
		a.require(a.keys.application(endpoint.Application), a.keys.related(endpoint.Application)+id)
		application, _ := a.Application(endpoint.Application)
		a.check(relation.Life != life.Alive || application.Life == life.Alive, "relation %s outlives %s", id, endpoint)
	}
	members := store.List[member](a.r, a.keys.members(relation.ID))
	for _, entry := range members {
		name := strings.TrimPrefix(entry.Key, a.keys.members(relation.ID))
		unit, err := a.liveUnit(name)
		a.check(err == nil, "relation %s has member %s: %v", id, name, err)
		a.check(entry.Value.Departing == (unit.Life != life.Alive), "%s is %s but departing is %v", name, unit.Life, entry.Value.Departing)
		bag := a.keys.databags(relation.ID) + name
		a.check(entry.Value.Version == lookup[settings](a.r, bag).Version, "%s has a stale version", entry.Key)
		a.require(entry.Key, bag)
	}
	if relation.Life != life.Alive {
		a.check(len(members) > 0, "nothing holds up dying relation %s", id)
		a.allow(a.keys.cleanup(forceRelation, id))
	}
}

// PutTombstone writes the tombstone of a unit that was removed just now.
func (st *State) PutTombstone(tx *store.Tx, modelUUID, unit string) {
	tx.Put(modelKeys{modelUUID}.tombstone(names.NewUnitTag(unit).String()), tombstone{Removed: st.clock.Now()})
}

// PutCleanup writes a cleanup of any kind, due long ago.
func PutCleanup(tx *store.Tx, modelUUID, kind, target string) {
	tx.Put(modelKeys{modelUUID}.cleanup(kind, target), Cleanup{Kind: kind, Target: target})
}
