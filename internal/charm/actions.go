package charm

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/grigri-dev/grigri/internal/yamlin"
)

// Actions is a charm's actions.yaml, by action name.
type Actions map[string]Action

// Action is something that an operator can ask a unit to do.
type Action struct {
	Description    string `json:"description"`
	Parallel       bool   `json:"parallel,omitempty"`
	ExecutionGroup string `json:"execution-group,omitempty"`
	// Params is the JSON Schema of the action's parameters.
	Params json.RawMessage `json:"params"`
}

var actionPattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)

func (p *parser) actions(root yamlin.Node, charmName string) Actions {
	return parseMap(p, root, func(name string, n yamlin.Node) Action {
		if !actionPattern.MatchString(name) {
			p.fail(n.Errorf("an action's name is lower-case letters, digits and hyphens"))
		} else if reserved(charmName, name) {
			p.fail(n.Errorf(`action names that start with "juju" are reserved`))
		}
		action := Action{
			Description:    cmp.Or(strings.TrimSpace(p.text(n.Get("description"))), "No description"),
			Parallel:       p.flag(n.Get("parallel")),
			ExecutionGroup: p.text(n.Get("execution-group")),
		}
		schema := map[string]any{"title": name}
		for key, value := range p.schema(n) {
			if key != "params" && key != "parallel" && key != "execution-group" {
				schema[key] = value
			}
		}
		schema["type"] = "object"
		schema["description"] = action.Description
		schema["properties"] = p.properties(n.Get("params"))
		var err error
		action.Params, err = json.Marshal(schema)
		p.fail(err)
		return action
	})
}

func (p *parser) properties(n yamlin.Node) map[string]any {
	properties := make(map[string]any)
	for _, entry := range p.entries(n) {
		properties[entry.Key] = p.schema(entry.Value)
	}
	return properties
}

// schema converts a JSON Schema, reading each value by the type declared for it.
func (p *parser) schema(n yamlin.Node) map[string]any {
	// A list of types declares none that a value could be read by.
	declared, _ := n.Get("type").Text()
	schema := make(map[string]any)
	for _, entry := range p.entries(n) {
		switch key, value := entry.Key, entry.Value; {
		case key == "properties":
			schema[key] = p.properties(value)
		case value.IsMap() && (key == "items" || key == "additionalProperties"):
			schema[key] = p.schema(value)
		case key == "additionalProperties" || key == "uniqueItems":
			schema[key] = p.flag(value)
		case key == "description" || key == "title" || key == "pattern":
			schema[key] = p.text(value)
		case key == "default":
			schema[key] = p.typed(value, declared)
		case key == "enum":
			schema[key] = p.typedList(value, declared)
		case key == "required" && value.IsList():
			schema[key] = p.typedList(value, "string")
		default:
			p.refuseReferences(entry)
			schema[key] = p.typed(value, "")
		}
	}
	return schema
}

// refuseReferences keeps a schema from pointing at anything outside itself.
func (p *parser) refuseReferences(entry yamlin.Entry) {
	switch {
	case entry.Key == "$ref" || entry.Key == "$schema":
		p.fail(entry.Value.Errorf("an action's schema cannot refer to another"))
	case entry.Value.IsMap():
		for _, child := range p.entries(entry.Value) {
			p.refuseReferences(child)
		}
	case entry.Value.IsList():
		for _, item := range p.items(entry.Value) {
			p.refuseReferences(yamlin.Entry{Value: item})
		}
	}
}

func (p *parser) typedList(n yamlin.Node, declared string) []any {
	values := []any{}
	for _, item := range p.items(n) {
		values = append(values, p.typed(item, declared))
	}
	return values
}

// typed reads n as the declared type. Published charms have defaults that do
// not fit their type, and those are read as YAML would read them.
func (p *parser) typed(n yamlin.Node, declared string) any {
	if text, err := n.Text(); err == nil && declared == "string" && !n.IsNull() {
		return text
	}
	if flag, err := n.Bool(); err == nil && declared == "boolean" {
		return flag
	}
	if number, err := n.Int(); err == nil && declared == "integer" {
		return number
	}
	if number, err := n.Float(); err == nil && declared == "number" {
		return number
	}
	value, err := n.Value()
	p.fail(err)
	return value
}
