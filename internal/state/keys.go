package state

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/grigri-dev/grigri/internal/store"
)

// The key space. A record that changes often has a key of its own, so that it
// does not wake those who watch its entity.
const (
	controllerKey    = "controller"
	apiAddressesKey  = "api-addresses"
	usersPrefix      = "users/"
	userHashesPrefix = "user-hashes/"
	modelsPrefix     = "models/"
	jobsPrefix       = "jobs/"
	tombstonesPrefix = "tombstones/"
)

func modelKey(uuid string) string { return modelsPrefix + uuid }

// modelKeys makes the keys of one model. Plural methods return prefixes.
type modelKeys struct{ uuid string }

func (k modelKeys) root() string               { return "model/" + k.uuid + "/" }
func (k modelKeys) config() string             { return k.root() + "config" }
func (k modelKeys) problem() string            { return k.root() + "problem" }
func (k modelKeys) counter(name string) string { return k.root() + "counters/" + name }
func (k modelKeys) cleanups() string           { return k.root() + "cleanups/" }
func (k modelKeys) charms() string             { return k.root() + "charms/" }
func (k modelKeys) charm(url string) string    { return k.charms() + url }

func (k modelKeys) credentials(tag string) string { return k.root() + "credentials/" + tag }

// Tombstones lie outside root, because they outlive the model.
func (k modelKeys) tombstone(tag string) string { return tombstonesPrefix + k.uuid + "/" + tag }

func (k modelKeys) applications() string          { return k.root() + "applications/" }
func (k modelKeys) application(app string) string { return k.applications() + app }
func (k modelKeys) applicationStatus(app string) string {
	return k.root() + "application-status/" + app
}
func (k modelKeys) leaderSettings(app string) string { return k.root() + "leader-settings/" + app }

func (k modelKeys) allUnits() string              { return k.root() + "units/" }
func (k modelKeys) units(app string) string       { return k.allUnits() + app + "/" }
func (k modelKeys) unit(name string) string       { return k.allUnits() + name }
func (k modelKeys) unitStatus(name string) string { return k.root() + "unit-status/" + name }
func (k modelKeys) progress(name string) string   { return k.root() + "progress/" + name }
func (k modelKeys) unassigned() string            { return k.root() + "unassigned/" }

func (k modelKeys) machines() string               { return k.root() + "machines/" }
func (k modelKeys) machine(id string) string       { return k.machines() + id }
func (k modelKeys) machineStatus(id string) string { return k.root() + "machine-status/" + id }

// hosted indexes a machine's units. The colon ends the id, which may hold slashes.
func (k modelKeys) hosted(machine string) string { return k.root() + "hosted/" + machine + ":/" }

func (k modelKeys) relations() string      { return k.root() + "relations/" }
func (k modelKeys) relation(id int) string { return k.relations() + strconv.Itoa(id) }

// related indexes an application's relations.
func (k modelKeys) related(app string) string { return k.root() + "related/" + app + "/" }

// members holds the units in a relation, by name.
func (k modelKeys) members(id int) string { return k.root() + "members/" + strconv.Itoa(id) + "/" }

// databags holds a relation's databags, by unit or application name.
func (k modelKeys) databags(id int) string { return k.root() + "databags/" + strconv.Itoa(id) + "/" }

// additions begins the id of each job that adds units to an application.
func (k modelKeys) additions(app string) string { return addUnitsJob + "/" + k.uuid + "/" + app + "/" }

// The names of a model's leases.
func (k modelKeys) responsibility() string       { return k.uuid + "/responsible" }
func (k modelKeys) leadership(app string) string { return k.uuid + "/leader/" + app }

// namesUnder returns what follows the prefix in each key, in natural order.
func namesUnder(r store.Reader, prefix string) []string {
	keys := store.Keys(r, prefix)
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = strings.TrimPrefix(key, prefix)
	}
	slices.SortFunc(names, compareNames)
	return names
}

// compareNames orders names that end in a number: "2" before "10", and "web/2" before "web/10".
func compareNames(a, b string) int {
	return cmp.Or(strings.Compare(withoutNumber(a), withoutNumber(b)), cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func withoutNumber(name string) string {
	end := len(name)
	for end > 0 && '0' <= name[end-1] && name[end-1] <= '9' {
		end--
	}
	return name[:end]
}
