package cli

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/nested"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

// actionArgs is an action's parameters as they were typed.
type actionArgs struct {
	file  yamlin.Node
	pairs []actionPair
	// asText keeps the values of pairs from being converted.
	asText bool
}

type actionPair struct{ key, text string }

func (inv *invocation) readActionArgs(path string, pairs []string, asText bool) (args actionArgs, err error) {
	args.asText = asText
	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok || slices.Contains(strings.Split(key, "."), "") {
			return args, usageErrorf("argument %q must be of the form key.key.key...=value", pair)
		}
		if !utf8.ValidString(pair) {
			return args, usageErrorf("cannot set %q: the value is not UTF-8 text", key)
		}
		args.pairs = append(args.pairs, actionPair{key, text})
	}
	switch path {
	case "":
	case "-":
		args.file, err = inv.readYAML(path)
	default:
		args.file, err = yamlin.ReadFile(inv.expandHome(path))
	}
	if err == nil {
		_, err = args.file.Map()
	}
	return args, errors.Annotate(err, "cannot read the parameters")
}

// encode converts the parameters by the types that an action's schema declares.
func (a actionArgs) encode(schema json.RawMessage) (json.RawMessage, error) {
	var declared declaration
	// A part that does not fit declares no type, and checking is the controller's job.
	_ = json.Unmarshal(schema, &declared)
	values, err := declared.readMap(a.file)
	if err != nil {
		return nil, err
	}
	for _, pair := range a.pairs {
		path, inner := strings.Split(pair.key, "."), declared
		for _, key := range path {
			inner = inner.Properties[key]
		}
		var value any = pair.text
		if !a.asText && inner.Type != "string" {
			if value, err = inner.readText(pair); err != nil {
				return nil, err
			}
		}
		nested.Set(values, path, value)
	}
	return json.Marshal(values)
}

// declaration is the part of a JSON Schema that says how to read a value.
type declaration struct {
	Type       string                 `json:"type"`
	Properties map[string]declaration `json:"properties"`
	Items      *declaration           `json:"items"`
}

func (d declaration) readText(pair actionPair) (any, error) {
	node, err := yamlin.Parse("argument "+pair.key, []byte(pair.text))
	if d.Type == "" && (err != nil || node.IsNull()) {
		return pair.text, nil
	} else if err != nil {
		return nil, err
	}
	value, err := d.read(node)
	if _, isText := value.(string); isText && strings.Contains(pair.text, "#") {
		// Nobody types a comment in an argument.
		return pair.text, nil
	}
	return value, err
}

// read leaves a value that does not fit its type as YAML has it, for the
// controller to refuse as it would from any client.
func (d declaration) read(n yamlin.Node) (any, error) {
	text, notScalar := n.Text()
	switch {
	case n.IsNull():
		return nil, nil
	case n.IsMap():
		return d.readMap(n)
	case n.IsList():
		return d.readList(n)
	case d.Type == "string":
		return text, notScalar
	case d.Type == "boolean":
		if value, ok := yamlin.ParseBool(text); ok {
			return value, nil
		}
	case d.Type == "integer" || d.Type == "number":
		whole, err := n.Int()
		if err == nil || wholeNumber.MatchString(text) {
			// The error is that the number could be octal, or is too long.
			return whole, err
		}
		if value, ok := yamlin.ParseFloat(text); ok {
			return value, nil
		}
	}
	return n.Value()
}

var wholeNumber = regexp.MustCompile(`^[-+]?[0-9]+$`)

func (d declaration) readMap(n yamlin.Node) (map[string]any, error) {
	entries, err := n.Map()
	values := map[string]any{}
	for i := 0; i < len(entries) && err == nil; i++ {
		values[entries[i].Key], err = d.Properties[entries[i].Key].read(entries[i].Value)
	}
	return values, err
}

func (d declaration) readList(n yamlin.Node) ([]any, error) {
	items, err := n.List()
	each := cmp.Or(d.Items, &declaration{})
	values := make([]any, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		values[i], err = each.read(items[i])
	}
	return values, err
}
