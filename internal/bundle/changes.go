package bundle

import (
	"cmp"
	"strconv"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/charm"
)

// changeList is a plan that a client carries out. Each change requires the one
// before it, and names what an earlier one made as "$" and that one's id.
type changeList struct {
	bundle      *Bundle
	defaultBase charm.Base
	changes     []params.BundleChange
	deployed    map[string]string
	machines    map[*Spot]string
}

// Changes returns the steps by which one of Juju's clients deploys a bundle
// from Parse to an empty model. The charms are not consulted.
func (b *Bundle) Changes(defaultBase charm.Base) ([]params.BundleChange, error) {
	l, err := b.layOut()
	if err != nil {
		return nil, err
	}
	list := changeList{bundle: b, defaultBase: defaultBase, deployed: map[string]string{}, machines: map[*Spot]string{}}
	for _, name := range b.Names() {
		if err := list.deploy(b.Applications[name], l.units[name]); err != nil {
			return nil, err
		}
	}
	for _, r := range b.Relations {
		list.add("addRelation", params.BundleChangeArgs{Endpoint1: list.endpoint(r.Ends[0]), Endpoint2: list.endpoint(r.Ends[1])})
	}
	for _, name := range b.Names() {
		for _, spot := range l.units[name] {
			args := params.BundleChangeArgs{Application: list.deployed[name]}
			if !spot.isPlain() {
				args.To = list.machine(spot)
			}
			list.add("addUnit", args)
		}
	}
	return list.changes, nil
}

func (l *changeList) add(method string, args params.BundleChangeArgs) (reference string) {
	change := params.BundleChange{ID: method + "-" + strconv.Itoa(len(l.changes)), Method: method, Args: args, Requires: []string{}}
	if len(l.changes) > 0 {
		change.Requires = append(change.Requires, l.changes[len(l.changes)-1].ID)
	}
	l.changes = append(l.changes, change)
	return "$" + change.ID
}

func (l *changeList) deploy(a *Application, spots []*Spot) error {
	base := a.namedBase()
	for _, spot := range spots {
		if base == (charm.Base{}) && !spot.isPlain() {
			base = l.baseOf(spot)
		}
	}
	base = cmp.Or(base, a.FallbackBase)
	source := params.BundleChangeArgs{
		Charm: a.Charm, Series: base.Series(), Base: base.String(), Channel: a.Channel, Revision: a.Revision,
		Architecture: *cmp.Or(a.constraints().Arch, new("")),
	}
	args := params.BundleChangeArgs{
		Application: a.Name, Series: source.Series, Base: source.Base, Channel: a.Channel, Constraints: a.constraints().String(),
		Storage: a.Storage, EndpointBindings: a.Bindings, Options: map[string]string{}, Resources: map[string]int{},
	}
	if !isLocalURL(a.Charm) {
		source.Charm = charm.SchemaCharmhub + ":" + a.Charm
		for name, revision := range a.Resources {
			// Parse has checked that it is a number.
			args.Resources[name], _ = strconv.Atoi(revision)
		}
	}
	for name, n := range a.options {
		text, err := n.Text()
		if err != nil {
			return err
		}
		if !n.IsNull() {
			args.Options[name] = text
		}
	}
	args.Charm = l.add("addCharm", source)
	l.deployed[a.Name] = l.add("deploy", args)
	l.annotate("application", l.deployed[a.Name], a.Annotations)
	if len(a.Exposed) > 0 {
		l.add("expose", params.BundleChangeArgs{Application: l.deployed[a.Name], ExposedEndpoints: a.ExposedEndpoints()})
	}
	return nil
}

// namedBase is the base that the application's entry asks for. A client that uploads a charm puts its choice in the URL.
func (a *Application) namedBase() charm.Base {
	url, _ := charm.ParseURL(a.Charm)
	uploadedFor, _ := charm.SeriesBase(url.Series)
	return cmp.Or(uploadedFor, a.Base)
}

// baseOf is never zero, since python-libjuju cannot add a machine without a series.
func (l *changeList) baseOf(s *Spot) charm.Base {
	var named, fallback charm.Base
	for _, name := range s.applications {
		a := l.bundle.Applications[name]
		named, fallback = cmp.Or(named, a.namedBase()), a.FallbackBase
	}
	if s.declared != nil {
		fallback = s.declared.fallbackBase
	}
	return cmp.Or(s.Base, named, fallback, l.defaultBase)
}

func (l *changeList) machine(s *Spot) string {
	if reference, ok := l.machines[s]; ok {
		return reference
	}
	base := l.baseOf(s)
	args := params.BundleChangeArgs{Series: base.Series(), Base: base.String(), Constraints: s.Constraints.String(), ContainerType: s.Container}
	if s.Host != nil {
		args.ParentID = l.machine(s.Host)
	}
	l.machines[s] = l.add("addMachines", args)
	if s.declared != nil {
		l.annotate("machine", l.machines[s], s.declared.Annotations)
	}
	return l.machines[s]
}

func (l *changeList) annotate(kind, reference string, annotations map[string]string) {
	if len(annotations) > 0 {
		l.add("setAnnotations", params.BundleChangeArgs{ID: reference, EntityType: kind, Annotations: annotations})
	}
}

// endpoint leaves alone the name of an application that the bundle does not have.
func (l *changeList) endpoint(end string) string {
	name := applicationOf(end)
	return cmp.Or(l.deployed[name], name) + end[len(name):]
}
