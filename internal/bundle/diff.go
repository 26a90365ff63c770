package bundle

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/grigri-dev/grigri/internal/charm"
)

// Diff is how a bundle and a model differ, in the shape that Juju prints.
type Diff struct {
	Applications map[string]EntryDiff `json:"applications,omitempty"`
	Machines     map[string]EntryDiff `json:"machines,omitempty"`
	Relations    RelationsDiff        `json:"relations,omitzero"`
}

// EntryDiff is how an application or a machine differs.
type EntryDiff struct {
	// Missing is "bundle" or "model": the side that lacks it.
	Missing     string                            `json:"missing,omitempty"`
	Charm       *Sides[string]                    `json:"charm,omitempty"`
	Channel     *Sides[string]                    `json:"channel,omitempty"`
	Revision    *Sides[int]                       `json:"revision,omitempty"`
	Base        *Sides[string]                    `json:"base,omitempty"`
	NumUnits    *Sides[int]                       `json:"num_units,omitempty"`
	Constraints *Sides[string]                    `json:"constraints,omitempty"`
	Trust       *Sides[bool]                      `json:"trust,omitempty"`
	Exposed     map[string]*Sides[string]         `json:"exposed_endpoints,omitempty"`
	Bindings    map[string]*Sides[string]         `json:"bindings,omitempty"`
	Options     map[string]Sides[json.RawMessage] `json:"options,omitempty"`
	Annotations map[string]*Sides[string]         `json:"annotations,omitempty"`
}

// Sides is a value that differs.
type Sides[T any] struct {
	Bundle T `json:"bundle"`
	Model  T `json:"model"`
}

// RelationsDiff has the relations that only one side has.
type RelationsDiff struct {
	BundleAdditions [][2]string `json:"bundle-additions,omitempty"`
	ModelAdditions  [][2]string `json:"model-additions,omitempty"`
}

func differ[T comparable](bundle, model T) *Sides[T] {
	if bundle == model {
		return nil
	}
	return &Sides[T]{bundle, model}
}

func diffBase(bundle charm.Base, model string) *Sides[string] {
	if bundle == (charm.Base{}) {
		return nil
	}
	return differ(bundle.String(), model)
}

func diffTexts(bundle, model map[string]string) map[string]*Sides[string] {
	diff := map[string]*Sides[string]{}
	for _, key := range slices.Concat(sorted(bundle), sorted(model)) {
		if sides := differ(bundle[key], model[key]); sides != nil {
			diff[key] = sides
		}
	}
	return diff
}

// record keeps an entry that shows any difference.
func record(diffs map[string]EntryDiff, key string, diff EntryDiff, withAnnotations bool) {
	if !withAnnotations {
		diff.Annotations = nil
	}
	if text, err := json.Marshal(diff); err != nil || string(text) != "{}" {
		diffs[key] = diff
	}
}

// Diff compares the bundle with the model. charms has the bundle's charm for each application that both have.
func (b *Bundle) Diff(model Model, charms map[string]Charm, machines MachineMap, withAnnotations bool) (Diff, error) {
	l, err := b.layOut()
	if err == nil {
		err = l.match(model, machines)
	}
	if err != nil {
		return Diff{}, err
	}
	d := Diff{Applications: map[string]EntryDiff{}, Machines: l.diffMachines(model, withAnnotations)}
	for name := range model.Applications {
		if b.Applications[name] == nil {
			d.Applications[name] = EntryDiff{Missing: "bundle"}
		}
	}
	for _, name := range b.Names() {
		diff := EntryDiff{Missing: "model"}
		if existing, ok := model.Applications[name]; ok {
			if diff, err = b.Applications[name].diff(charms[name], existing, model.Charms[existing.Charm]); err != nil {
				return Diff{}, err
			}
		}
		record(d.Applications, name, diff, withAnnotations)
	}
	for _, r := range b.Relations {
		if !slices.ContainsFunc(model.Relations, r.is) {
			d.Relations.BundleAdditions = append(d.Relations.BundleAdditions, r.Ends)
		}
	}
	for _, existing := range model.Relations {
		if !slices.ContainsFunc(b.Relations, func(r Relation) bool { return r.is(existing) }) {
			d.Relations.ModelAdditions = append(d.Relations.ModelAdditions, existing)
		}
	}
	return d, nil
}

func (a *Application) diff(ch Charm, existing ModelApplication, current Charm) (EntryDiff, error) {
	diff := EntryDiff{
		Channel:     differ(ch.Channel, existing.Channel),
		Base:        diffBase(a.Base, existing.Base),
		NumUnits:    differ(a.NumUnits, len(existing.Units)),
		Constraints: differ(a.constraints().String(), existing.Constraints.String()),
		Trust:       differ(a.Trust != nil && *a.Trust, existing.Trust),
		Exposed:     diffTexts(canonicalExposures(a.Exposed), canonicalExposures(existing.Exposed)),
		Bindings:    diffBindings(a.Bindings, existing.Bindings),
		Options:     map[string]Sides[json.RawMessage]{},
		Annotations: diffTexts(a.Annotations, existing.Annotations),
	}
	if a.Revision != nil && ch.Meta.Name == current.Meta.Name {
		diff.Revision = differ(*a.Revision, current.Revision)
	}
	if ch.SHA256 != current.SHA256 && diff.Revision == nil {
		diff.Charm = &Sides[string]{a.Charm, existing.Charm}
	}
	settings, err := a.settings(ch.Config)
	wanted, effective := ch.Config.Effective(settings), current.Config.Effective(existing.Config)
	for _, name := range slices.Concat(sorted(settings), sorted(existing.Config)) {
		if !bytes.Equal(wanted[name], effective[name]) {
			diff.Options[name] = Sides[json.RawMessage]{settings[name], existing.Config[name]}
		}
	}
	return diff, err
}

func (l *layout) diffMachines(model Model, withAnnotations bool) map[string]EntryDiff {
	diffs := map[string]EntryDiff{}
	described := map[string]bool{}
	for _, spots := range l.units {
		for _, spot := range spots {
			described[hostOf(spot.ID)] = true
		}
	}
	for _, spot := range l.machines {
		described[spot.ID] = true
	}
	for id := range model.Machines {
		if id == hostOf(id) && !described[id] {
			diffs[id] = EntryDiff{Missing: "bundle"}
		}
	}
	for key, spot := range l.machines {
		diff := EntryDiff{Missing: "model"}
		if machine, ok := model.Machines[spot.ID]; ok {
			diff = EntryDiff{Base: diffBase(spot.Base, machine.Base), Annotations: diffTexts(spot.declared.Annotations, machine.Annotations)}
		}
		// The two sides number their machines apart, and so can share a key.
		if _, clash := diffs[key]; clash {
			key += " (bundle)"
		}
		record(diffs, key, diff, withAnnotations)
	}
	return diffs
}
