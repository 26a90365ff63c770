package bundle

import (
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/charm"
)

// Model is as much of a model as a bundle can describe, at one moment.
type Model struct {
	DefaultBase  string                      `json:"default-base,omitempty"`
	Spaces       []string                    `json:"spaces,omitempty"`
	Charms       map[string]Charm            `json:"charms"`
	Applications map[string]ModelApplication `json:"applications"`
	// Machines leaves out those that are being removed, as do Units and Relations.
	Machines map[string]ModelMachine `json:"machines"`
	// Relations has the requirer first, and no peers.
	Relations [][2]string `json:"relations"`
	// Leaving has the relations that are being removed.
	Leaving [][2]string `json:"leaving,omitempty"`
}

// Charm is a charm that a model has or is to get.
type Charm struct {
	// URL has no revision for a local charm that is yet to be uploaded.
	URL string `json:"url"`
	charm.Charm
	SHA256 string `json:"sha256"`
	// Channel and Base say how one on Charmhub was chosen.
	Channel string     `json:"channel,omitempty"`
	Base    charm.Base `json:"base,omitzero"`
}

// ModelApplication is an application of a Model.
type ModelApplication struct {
	Charm       string                   `json:"charm"`
	Channel     string                   `json:"channel,omitempty"`
	Base        string                   `json:"base"`
	Dying       bool                     `json:"dying,omitempty"`
	Constraints constraints.Value        `json:"constraints"`
	Config      charm.Settings           `json:"config,omitempty"`
	Trust       bool                     `json:"trust,omitempty"`
	Bindings    map[string]string        `json:"bindings,omitempty"`
	Exposed     map[string]Exposure      `json:"exposed,omitempty"`
	Resources   map[string]ModelResource `json:"resources,omitempty"`
	Storage     map[string]string        `json:"storage,omitempty"`
	Annotations map[string]string        `json:"annotations,omitempty"`
	// Units has each principal unit's machine, which is empty if it waits for one.
	Units []string `json:"units,omitempty"`
	// MinUnits has no key in a bundle.
	MinUnits int `json:"min-units,omitempty"`
}

// ModelMachine is a machine of a Model.
type ModelMachine struct {
	Base        string            `json:"base"`
	Constraints constraints.Value `json:"constraints"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

func hostOf(machine string) string {
	host, _, _ := strings.Cut(machine, "/")
	return host
}

// MachineMap says which machines of the model stand for those of a bundle.
type MachineMap struct {
	// Existing takes each machine for the model's of the same id, if it has one.
	Existing bool
	Pairs    map[string]string
}

// ParseMachineMap reads a list such as "existing,1=4".
func ParseMachineMap(items []string) (MachineMap, error) {
	m := MachineMap{Pairs: map[string]string{}}
	for _, item := range items {
		from, to, _ := strings.Cut(item, "=")
		switch from, to = strings.TrimSpace(from), strings.TrimSpace(to); {
		case from == "existing" && to == "":
			m.Existing = true
		case isNumber(from) && isNumber(to) && m.Pairs[from] == "":
			m.Pairs[from] = to
		default:
			return m, errors.Errorf(`cannot use %q in --map-machines: want "existing", or BUNDLE-ID=MODEL-ID once for each machine`, item)
		}
	}
	return m, nil
}

// match finds the model's machine for each spot that has one: by the operator's
// word, or else by the applications whose units it has.
func (l *layout) match(model Model, asked MachineMap) error {
	taken := map[string]bool{}
	for _, key := range sorted(asked.Pairs) {
		id := asked.Pairs[key]
		if l.machines[key] == nil {
			return errors.Errorf("--map-machines names machine %s, which is not in the bundle", key)
		} else if _, ok := model.Machines[id]; !ok {
			return errors.Errorf("--map-machines names machine %s, which is not in the model", id)
		}
		l.machines[key].ID, taken[id] = id, true
	}
	for key, spot := range l.machines {
		if _, ok := model.Machines[key]; ok && asked.Existing && spot.ID == "" && !taken[key] {
			spot.ID, taken[key] = key, true
		}
	}

	residents := map[string][]string{}
	for name, a := range model.Applications {
		for _, id := range a.Units {
			residents[id] = append(residents[id], name)
			if host := hostOf(id); host != id {
				residents[host] = append(residents[host], "in "+name)
			}
		}
	}
	var hosts, containers []*Spot
	for _, name := range sorted(l.units) {
		for _, spot := range l.units[name] {
			if spot.Host != nil {
				containers, spot = append(containers, spot), spot.Host
			}
			hosts = append(hosts, spot)
		}
	}
	// The busiest choose first, since they have the fewest that fit.
	slices.SortStableFunc(hosts, func(a, b *Spot) int { return len(b.residents()) - len(a.residents()) })
	for _, spot := range slices.Concat(hosts, containers) {
		if spot.ID == "" {
			spot.ID = spot.likeliest(model, residents, taken)
			taken[spot.ID] = true
		}
	}
	return nil
}

func (s *Spot) residents() []string {
	all := slices.Clone(s.applications)
	for _, name := range s.nested {
		all = append(all, "in "+name)
	}
	return all
}

// likeliest returns the free machine that has most of the spot's applications, if any has one.
func (s *Spot) likeliest(model Model, residents map[string][]string, taken map[string]bool) string {
	wanted := s.residents()
	best, bestScore := "", 0
	for _, name := range slices.Concat(s.applications, s.nested) {
		for _, id := range model.Applications[name].Units {
			if s.Host == nil {
				id = hostOf(id)
			} else if hostOf(id) != s.Host.ID || id == s.Host.ID {
				continue
			}
			if id == "" || taken[id] {
				continue
			}
			machine, alive := model.Machines[id]
			score := 0
			for _, resident := range wanted {
				if alive && slices.Contains(residents[id], resident) {
					score += 4
				}
			}
			if score > 0 && machine.Constraints.String() == s.Constraints.String() {
				score += 2
			}
			if score > 0 && id == s.key {
				score++
			}
			if score > bestScore {
				best, bestScore = id, score
			}
		}
	}
	return best
}
