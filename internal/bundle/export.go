package bundle

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/grigri-dev/grigri/internal/charm"
)

type exported struct {
	DefaultBase  string                         `yaml:"default-base"`
	Applications map[string]exportedApplication `yaml:"applications"`
	Machines     map[string]exportedMachine     `yaml:"machines,omitempty"`
	Relations    [][2]string                    `yaml:"relations,omitempty"`
}

type exportedApplication struct {
	Charm       string                `yaml:"charm"`
	Channel     string                `yaml:"channel,omitempty"`
	Revision    *int                  `yaml:"revision,omitempty"`
	Base        string                `yaml:"base,omitempty"`
	NumUnits    int                   `yaml:"num_units,omitempty"`
	To          []string              `yaml:"to,omitempty"`
	Options     map[string]*yaml.Node `yaml:"options,omitempty"`
	Annotations map[string]*yaml.Node `yaml:"annotations,omitempty"`
	Constraints string                `yaml:"constraints,omitempty"`
	Storage     map[string]string     `yaml:"storage,omitempty"`
	Bindings    map[string]string     `yaml:"bindings,omitempty"`
	Resources   map[string]*yaml.Node `yaml:"resources,omitempty"`
	Expose      bool                  `yaml:"expose,omitempty"`
	Trust       bool                  `yaml:"trust,omitempty"`
}

// exportedOverlay holds what Juju accepts only in an overlay.
type exportedOverlay struct {
	Exposed map[string]Exposure `yaml:"exposed-endpoints"`
}

type exportedMachine struct {
	Base        string                `yaml:"base,omitempty"`
	Constraints string                `yaml:"constraints,omitempty"`
	Annotations map[string]*yaml.Node `yaml:"annotations,omitempty"`
}

// exporter keeps its first error.
type exporter struct {
	exported
	model   Model
	overlay map[string]exportedOverlay
	// containers has the first unit in each container, which the others there follow.
	containers map[string]string
	// minimums has a line of comment for each application that has one.
	minimums []string
	// files has the SHA-256 of each file that the bundle names. If it is nil, the bundle names none.
	files map[string]string
	err   error
}

// Export writes the model as a bundle that, deployed to it, changes nothing.
func (m Model) Export(withDefaults bool) (string, error) { return m.export(withDefaults, nil) }

// ExportWithFiles is Export with paths for the local charms and the uploaded resources.
// It returns the SHA-256 of each file that belongs beside the bundle, by name.
func (m Model) ExportWithFiles(withDefaults bool) (text string, files map[string]string, err error) {
	files = map[string]string{}
	text, err = m.export(withDefaults, files)
	return text, files, err
}

func (m Model) export(withDefaults bool, files map[string]string) (string, error) {
	e := exporter{model: m, files: files, containers: map[string]string{}, overlay: map[string]exportedOverlay{}}
	e.Applications, e.Machines = map[string]exportedApplication{}, map[string]exportedMachine{}
	for _, name := range sorted(m.Applications) {
		if a := m.Applications[name]; !a.Dying {
			e.application(name, a, withDefaults)
		}
	}
	if len(e.Applications) == 0 {
		return "", errors.NewNotFound(nil, "nothing to export as there are no applications")
	}
	e.Relations = m.Relations
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if e.err == nil {
		e.err = encoder.Encode(e.exported)
	}
	if e.err == nil && len(e.overlay) > 0 {
		e.err = encoder.Encode(map[string]any{"applications": e.overlay})
	}
	if len(e.minimums) > 0 {
		out.WriteString("# A bundle cannot hold a minimum number of units. After deploying it, run:\n" + strings.Join(e.minimums, ""))
	}
	return out.String(), errors.Annotate(e.err, "cannot export the model")
}

func (e *exporter) application(name string, a ModelApplication, withDefaults bool) {
	if e.DefaultBase == "" {
		e.DefaultBase = a.Base
	}
	if a.MinUnits > 0 {
		e.minimums = append(e.minimums, fmt.Sprintf("#   grigri set-min-units %s %d\n", name, a.MinUnits))
	}
	ch := e.model.Charms[a.Charm]
	out := exportedApplication{
		Charm: a.Charm, Channel: a.Channel, Base: a.Base, NumUnits: len(a.Units), Options: map[string]*yaml.Node{},
		Annotations: e.texts(a.Annotations), Constraints: a.Constraints.String(), Storage: a.Storage, Trust: a.Trust,
		Bindings: a.Bindings, Resources: map[string]*yaml.Node{},
	}
	if all, ok := a.Exposed[""]; ok && len(a.Exposed) == 1 && all.canonical() == (Exposure{}).canonical() {
		out.Expose = true
	} else if len(a.Exposed) > 0 {
		e.overlay[name] = exportedOverlay{a.Exposed}
	}
	for resource, content := range a.Resources {
		if content.Revision != nil && a.Channel != "" {
			out.Resources[resource] = &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(*content.Revision)}
		} else if e.files != nil {
			out.Resources[resource] = e.text(resource, e.file(name+"_"+resource+".resource", content.SHA256))
		}
	}
	if url, err := charm.ParseURL(a.Charm); err == nil && url.Schema == charm.SchemaCharmhub {
		out.Charm, out.Revision = url.Name, &url.Revision
	} else if e.files != nil {
		out.Charm = e.file(fmt.Sprintf("%s_r%d.charm", url.Name, url.Revision), ch.SHA256)
	}
	for option, value := range ch.Config.Effective(a.Config) {
		var text string
		switch {
		case string(value) == "null" || a.Config[option] == nil && !withDefaults:
		case json.Unmarshal(value, &text) == nil:
			out.Options[option] = e.text(option, text)
		default:
			out.Options[option] = &yaml.Node{Kind: yaml.ScalarNode, Value: string(value)}
		}
	}
	for i, id := range a.Units {
		out.To = append(out.To, e.placement(unitName(name, i), id))
	}
	if !slices.ContainsFunc(out.To, func(to string) bool { return to != newMachine }) {
		out.To = nil
	}
	e.Applications[name] = out
}

// file returns the path by which the bundle names a blob.
func (e *exporter) file(name, sha256 string) string {
	e.files[name] = sha256
	return "./" + name
}

func (e *exporter) placement(unit, id string) string {
	host := hostOf(id)
	machine, ok := e.model.Machines[host]
	if !ok {
		return newMachine
	}
	e.Machines[host] = exportedMachine{Base: machine.Base, Constraints: machine.Constraints.String(), Annotations: e.texts(machine.Annotations)}
	if host == id {
		return host
	}
	if first, ok := e.containers[id]; ok {
		return first
	}
	e.containers[id] = unit
	return "lxd:" + host
}

// text is always in double quotes, the one style in which any text survives.
func (e *exporter) text(key, value string) *yaml.Node {
	if isInclude(value) {
		e.err = errors.Errorf("the value of %q would be read back as a file to include; change it first", key)
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: value}
}

func (e *exporter) texts(values map[string]string) map[string]*yaml.Node {
	nodes := map[string]*yaml.Node{}
	for key, value := range values {
		nodes[key] = e.text(key, value)
	}
	return nodes
}
