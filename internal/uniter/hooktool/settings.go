package hooktool

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/yamlin"
)

// parsePairs reads key=value arguments.
func parsePairs(args []string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, arg := range args {
		key, value, found := strings.Cut(arg, "=")
		if !found || key == "" {
			return nil, usagef(`expected "key=value", got %q`, arg)
		}
		if _, repeated := pairs[key]; repeated {
			return nil, usagef("key %q specified more than once", key)
		}
		pairs[key] = value
	}
	return pairs, nil
}

// parseSettings reads a JSON or YAML map, taking scalars as text and null as empty.
func parseSettings(name string, data []byte) (map[string]string, error) {
	// YAML cannot read the surrogate pairs that Python writes in JSON.
	if json.Valid(data) {
		return parseJSONSettings(data)
	}
	node, err := yamlin.Parse(name, data)
	if err != nil {
		return nil, errors.Trace(err)
	}
	settings, err := node.TextMap()
	return nonNil(settings), errors.Trace(err)
}

func parseJSONSettings(data []byte) (map[string]string, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var values map[string]any
	if err := decoder.Decode(&values); err != nil {
		return nil, errors.New("want a map of keys to values")
	}
	settings := map[string]string{}
	for key, value := range values {
		switch value := value.(type) {
		case nil:
			settings[key] = ""
		case string:
			settings[key] = value
		case json.Number:
			settings[key] = value.String()
		case bool:
			settings[key] = strconv.FormatBool(value)
		default:
			return nil, errors.Errorf("the value of %q is a list or a map, not text", key)
		}
	}
	return settings, nil
}

// nonNil returns a map that can be written to, and that prints as {} when empty.
func nonNil(settings map[string]string) map[string]string {
	if settings == nil {
		return map[string]string{}
	}
	return settings
}
