package charm

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

// Meta is a charm's metadata.yaml.
type Meta struct {
	Name          string              `json:"name"`
	Summary       string              `json:"summary"`
	Description   string              `json:"description"`
	Subordinate   bool                `json:"subordinate,omitempty"`
	Provides      map[string]Relation `json:"provides,omitempty"`
	Requires      map[string]Relation `json:"requires,omitempty"`
	Peers         map[string]Relation `json:"peers,omitempty"`
	ExtraBindings []string            `json:"extra-bindings,omitempty"`
	Storage       map[string]Storage  `json:"storage,omitempty"`
	Resources     map[string]Resource `json:"resources,omitempty"`
	Series        []string            `json:"series,omitempty"`
	// Payloads maps each class to its type.
	Payloads map[string]string `json:"payloads,omitempty"`
	// Assumes holds min-juju-version too. Every one must be met.
	Assumes []Assumption `json:"assumes,omitempty"`
	// Containers is set only in charms for Kubernetes.
	Containers []string `json:"containers,omitempty"`
}

// Role is an endpoint's side of a relation.
type Role string

// The roles.
const (
	RoleProvider Role = "provider"
	RoleRequirer Role = "requirer"
	RolePeer     Role = "peer"
)

// Counterpart returns the role at the other end of a relation.
func (r Role) Counterpart() Role {
	switch r {
	case RoleProvider:
		return RoleRequirer
	case RoleRequirer:
		return RoleProvider
	}
	return r
}

// Scope says which units of a relation see each other.
type Scope string

// The scopes.
const (
	ScopeGlobal    Scope = "global"
	ScopeContainer Scope = "container"
)

// JujuInfo is the name and interface of the endpoint that every application provides.
const JujuInfo = "juju-info"

// Relation is an endpoint. Its JSON is that of Juju's API.
type Relation struct {
	Name      string `json:"name"`
	Role      Role   `json:"role"`
	Interface string `json:"interface"`
	Optional  bool   `json:"optional"`
	// Limit is the most relations that the endpoint may be in; zero for any number.
	Limit int   `json:"limit"`
	Scope Scope `json:"scope"`
}

// IsImplicit reports whether r is the juju-info endpoint, for which no hooks run.
func (r Relation) IsImplicit() bool { return r.Name == JujuInfo && r.Role == RoleProvider }

// Storage is a store that a charm asks for.
type Storage struct {
	// Type is "filesystem" or "block".
	Type        string `json:"type"`
	Description string `json:"description,omitempty"`
	Location    string `json:"location,omitempty"`
	// MinimumSize is in MiB.
	MinimumSize uint64 `json:"minimum-size,omitempty"`
	ReadOnly    bool   `json:"read-only,omitempty"`
	Shared      bool   `json:"shared,omitempty"`
	CountMin    int    `json:"count-min"`
	// CountMax is -1 for no limit.
	CountMax   int      `json:"count-max"`
	Properties []string `json:"properties,omitempty"`
}

// Resource is a file or image that comes apart from the charm.
type Resource struct {
	// Type is "file" or "oci-image".
	Type        string `json:"type"`
	Filename    string `json:"filename,omitempty"`
	Description string `json:"description,omitempty"`
}

// Endpoints returns every endpoint by name, the implicit juju-info last.
func (m Meta) Endpoints() []Relation {
	var all []Relation
	for _, group := range []map[string]Relation{m.Provides, m.Requires, m.Peers} {
		all = slices.AppendSeq(all, maps.Values(group))
	}
	slices.SortFunc(all, func(a, b Relation) int { return strings.Compare(a.Name, b.Name) })
	if _, declared := m.Provides[JujuInfo]; declared {
		return all
	}
	return append(all, Relation{Name: JujuInfo, Role: RoleProvider, Interface: JujuInfo, Scope: ScopeGlobal})
}

// Hooks returns the name of every hook that can run for the charm.
func (m Meta) Hooks() []string {
	hooks := strings.Fields(`install start config-changed upgrade-charm update-status stop remove
		leader-elected leader-settings-changed secret-changed secret-rotate secret-expired secret-remove
		pre-series-upgrade post-series-upgrade`)
	for _, endpoint := range m.Endpoints() {
		if endpoint.IsImplicit() {
			continue
		}
		for _, event := range []string{"created", "joined", "changed", "departed", "broken"} {
			hooks = append(hooks, endpoint.Name+"-relation-"+event)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.Storage)) {
		hooks = append(hooks, name+"-storage-attached", name+"-storage-detaching")
	}
	return hooks
}

var (
	namePattern = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*$`)
	// These names become parts of hook names, paths and keys.
	endpointPattern = regexp.MustCompile(`^[a-z][a-z0-9]*([_-][a-z0-9]+)*$`)
	fileNamePattern = regexp.MustCompile(`^\w[\w.+-]*$`)
	rangePattern    = regexp.MustCompile(`^(\d{1,6})(?:([+-])|-(\d{1,6}))?$`)
)

func (p *parser) meta(root yamlin.Node) Meta {
	m := Meta{
		Name:        p.required(root, "name"),
		Summary:     p.text(root.Get("summary")),
		Description: p.text(root.Get("description")),
		Subordinate: p.flag(root.Get("subordinate")),
		Storage:     parseMap(p, root.Get("storage"), p.storage),
		Resources:   parseMap(p, root.Get("resources"), p.resource),
		Payloads:    parseMap(p, root.Get("payloads"), func(_ string, n yamlin.Node) string { return p.text(n.Get("type")) }),
		Series:      p.texts(root.Get("series")),
		Assumes:     p.assumptions(root.Get("assumes")),
	}
	if !namePattern.MatchString(m.Name) {
		p.fail(root.Get("name").Errorf("%.60q is not a charm name; use lower-case words joined by hyphens, each with a letter in it", m.Name))
	}
	if n := root.Get("min-juju-version"); !n.IsNull() {
		m.Assumes = append(m.Assumes, p.feature(n, "juju >= "+p.text(n)))
	}
	for _, container := range p.entries(root.Get("containers")) {
		m.Containers = append(m.Containers, container.Key)
	}

	taken := make(map[string]bool)
	claim := func(name string, n yamlin.Node) {
		if !endpointPattern.MatchString(name) {
			p.fail(n.Errorf("an endpoint's name is lower-case words joined by hyphens or underscores"))
		} else if taken[name] {
			p.fail(n.Errorf("another endpoint has this name"))
		}
		taken[name] = true
	}
	endpoints := func(key string, role Role) map[string]Relation {
		return parseMap(p, root.Get(key), func(name string, n yamlin.Node) Relation {
			claim(name, n)
			return p.relation(m, name, role, n)
		})
	}
	m.Provides = endpoints("provides", RoleProvider)
	m.Requires = endpoints("requires", RoleRequirer)
	m.Peers = endpoints("peers", RolePeer)
	for _, binding := range p.entries(root.Get("extra-bindings")) {
		claim(binding.Key, binding.Value)
		m.ExtraBindings = append(m.ExtraBindings, binding.Key)
	}
	if m.Subordinate && !slices.ContainsFunc(m.Endpoints(), attachesSubordinate) {
		p.fail(root.Get("subordinate").Errorf(`a subordinate charm needs an endpoint under "requires" with "scope: container"`))
	}
	return m
}

func attachesSubordinate(r Relation) bool { return r.Role == RoleRequirer && r.Scope == ScopeContainer }

// reserved reports whether name is one that the charm may not use.
func reserved(charmName, name string) bool {
	return !strings.HasPrefix(charmName, "juju-") && (name == "juju" || strings.HasPrefix(name, "juju-"))
}

func (p *parser) relation(m Meta, name string, role Role, n yamlin.Node) Relation {
	r := Relation{Name: name, Role: role, Scope: ScopeGlobal}
	if !n.IsMap() {
		r.Interface = p.text(n)
	}
	if r.Interface == "" {
		r.Interface = p.required(n, "interface")
		r.Optional = p.flag(n.Get("optional"))
		r.Scope = Scope(p.choice(n.Get("scope"), string(ScopeGlobal), string(ScopeContainer)))
	}
	if n := n.Get("limit"); !n.IsNull() {
		limit, err := n.Int()
		p.fail(err)
		if limit < 0 {
			p.fail(n.Errorf("want zero or more, got %d", limit))
		}
		r.Limit = int(limit)
	}
	if reserved(m.Name, name) && (!m.Subordinate || !attachesSubordinate(r)) {
		p.fail(n.Errorf(`endpoint names that start with "juju" are reserved`))
	}
	if role != RoleRequirer && reserved(m.Name, r.Interface) {
		p.fail(n.Errorf("the interface %q is reserved", r.Interface))
	}
	return r
}

func (p *parser) storage(name string, n yamlin.Node) Storage {
	if !endpointPattern.MatchString(name) {
		p.fail(n.Errorf("a store's name is lower-case words joined by hyphens"))
	}
	p.required(n, "type")
	s := Storage{
		Type:        p.choice(n.Get("type"), "filesystem", "block"),
		Description: p.text(n.Get("description")),
		Location:    p.text(n.Get("location")),
		ReadOnly:    p.flag(n.Get("read-only")),
		Shared:      p.flag(n.Get("shared")),
		Properties:  p.texts(n.Get("properties")),
		CountMin:    1,
		CountMax:    1,
	}
	if s.Type == "block" && s.Location != "" {
		p.fail(n.Get("location").Errorf("only a filesystem has a location"))
	}
	if n := n.Get("minimum-size"); !n.IsNull() {
		var err error
		if s.MinimumSize, err = constraints.ParseSize(p.text(n)); err != nil {
			p.fail(n.Errorf("%v", err))
		}
	}
	p.entries(n.Get("multiple"))
	if n := n.Get("multiple").Get("range"); !n.IsNull() {
		s.CountMin, s.CountMax = p.countRange(n)
	}
	return s
}

func (p *parser) countRange(n yamlin.Node) (least, most int) {
	if match := rangePattern.FindStringSubmatch(p.text(n)); match != nil {
		least, _ = strconv.Atoi(match[1])
		most = least
		if match[2] != "" {
			return least, -1
		} else if match[3] != "" {
			most, _ = strconv.Atoi(match[3])
		}
	}
	if most < max(least, 1) {
		p.fail(n.Errorf("want a range such as 2, 1-3 or 0+"))
	}
	return least, most
}

func (p *parser) resource(name string, n yamlin.Node) Resource {
	p.entries(n)
	if !fileNamePattern.MatchString(name) {
		p.fail(n.Errorf("a resource's name is letters, digits and hyphens"))
	}
	r := Resource{
		Type:        p.choice(n.Get("type"), "file", "oci-image"),
		Filename:    p.text(n.Get("filename")),
		Description: p.text(n.Get("description")),
	}
	if strings.Contains(r.Filename, "/") || r.Filename == ".." {
		p.fail(n.Get("filename").Errorf("want a file's name, without a directory"))
	}
	return r
}
