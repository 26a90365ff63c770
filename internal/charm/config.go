package charm

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/yamlin"
)

// The types of option.
const (
	TypeString  = "string"
	TypeInt     = "int"
	TypeFloat   = "float"
	TypeBoolean = "boolean"
	TypeSecret  = "secret"
)

// Config is a charm's config.yaml.
type Config struct {
	Options map[string]Option `json:"options,omitempty"`
}

// Option is one setting that a charm accepts.
type Option struct {
	Type        string `json:"type"`
	Description string `json:"description,omitempty"`
	// Default is nil if the option has none.
	Default json.RawMessage `json:"default,omitempty"`
}

// Settings maps options to their values as JSON, in which equal values have
// equal bytes. In a set of changes, a nil value resets its option.
type Settings = map[string]json.RawMessage

// Effective returns every option's value: the one set, else the default, else JSON's null.
func (c Config) Effective(set Settings) Settings {
	values := make(Settings, len(c.Options))
	for name, option := range c.Options {
		switch {
		case set[name] != nil:
			values[name] = set[name]
		case option.Default != nil:
			values[name] = option.Default
		default:
			values[name] = json.RawMessage("null")
		}
	}
	return values
}

// Option returns the named option, or an error that lists those that exist.
func (c Config) Option(name string) (Option, error) {
	option, ok := c.Options[name]
	switch names := len(c.Options); {
	case ok:
		return option, nil
	case names == 0:
		return Option{}, invalidf("unknown option %q: the charm has no options", name)
	case names > 12:
		return Option{}, invalidf("unknown option %q", name)
	}
	return Option{}, invalidf("unknown option %q: the charm has %s", name, strings.Join(slices.Sorted(maps.Keys(c.Options)), ", "))
}

// ParseText converts values from a command line, each by its option's type.
func (c Config) ParseText(values map[string]string) (Settings, error) {
	settings := make(Settings, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		option, err := c.Option(name)
		if err != nil {
			return nil, err
		}
		if settings[name], err = option.parseText(values[name]); err != nil {
			return nil, invalidf("option %q: %v", name, err)
		}
	}
	return settings, nil
}

// ParseYAML converts a map of options to values, each by its option's type.
// A null value gives nil, to reset its option.
func (c Config) ParseYAML(values yamlin.Node) (Settings, error) {
	entries, err := values.Map()
	if err != nil {
		return nil, err
	}
	settings := make(Settings, len(entries))
	for _, entry := range entries {
		if settings[entry.Key], err = c.ParseValue(entry.Key, entry.Value); err != nil {
			return nil, err
		}
	}
	return settings, nil
}

// ParseValue is ParseYAML for one option.
func (c Config) ParseValue(name string, value yamlin.Node) (json.RawMessage, error) {
	option, err := c.Option(name)
	if err != nil {
		return nil, value.Errorf("%v", err)
	}
	return option.parseYAML(value)
}

var secretPattern = regexp.MustCompile(`^secret:(//[0-9a-f-]{36}/)?[0-9a-v]{20}$`)

func (o Option) parseText(text string) (json.RawMessage, error) {
	var value any
	var ok bool
	var want string
	switch o.Type {
	case TypeInt:
		number, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		value, ok, want = number, err == nil, "a whole number of at most 64 bits"
	case TypeFloat:
		value, ok = yamlin.ParseFloat(text)
		want = "a number"
	case TypeBoolean:
		value, ok = yamlin.ParseBool(text)
		want = "true or false"
	case TypeSecret:
		if text != "" && !secretPattern.MatchString(text) {
			// The text may be the secret itself, so it is not repeated.
			return nil, errors.New(`want a secret's URI, which starts with "secret:"`)
		}
		value, ok = text, true
	default:
		value, ok, want = text, utf8.ValidString(text), "UTF-8 text"
	}
	if !ok {
		return nil, errors.Errorf("want %s, got %.60q", want, text)
	}
	return json.Marshal(value)
}

func (o Option) parseYAML(n yamlin.Node) (json.RawMessage, error) {
	if n.IsNull() {
		return nil, nil
	}
	if o.Type == TypeInt {
		number, err := n.Int()
		if err != nil {
			return nil, err
		}
		return json.Marshal(number)
	}
	text, err := n.Text()
	if err != nil {
		return nil, err
	}
	value, err := o.parseText(text)
	if err != nil {
		return nil, n.Errorf("%v", err)
	}
	return value, nil
}

func (p *parser) config(root yamlin.Node) Config {
	if len(p.entries(root)) > 0 && !root.Get("options").Exists() {
		p.fail(root.Errorf(`the options must be under a top-level "options" key`))
	}
	return Config{Options: parseMap(p, root.Get("options"), p.option)}
}

func (p *parser) option(_ string, n yamlin.Node) Option {
	p.entries(n)
	option := Option{
		Type:        p.choice(n.Get("type"), TypeString, TypeInt, TypeFloat, TypeBoolean, TypeSecret),
		Description: p.text(n.Get("description")),
	}
	// A published charm's default of 0644 has always meant YAML's octal.
	value, _ := n.Get("default").Value()
	if number, ok := value.(int64); ok && option.Type == TypeInt {
		option.Default = strconv.AppendInt(nil, number, 10)
		return option
	}
	var err error
	option.Default, err = option.parseYAML(n.Get("default"))
	p.fail(err)
	return option
}
