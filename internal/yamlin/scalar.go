package yamlin

import (
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Text returns a scalar as it was typed. Null is empty.
func (n Node) Text() (string, error) {
	switch {
	case n.IsNull():
		return "", nil
	case !n.is(yaml.ScalarNode):
		return "", n.unexpected("text")
	case n.node.Tag == "!!binary":
		var decoded string
		err := n.Decode(&decoded)
		return decoded, err
	}
	return n.node.Value, nil
}

// trimmed is a scalar's text, and empty for anything else.
func (n Node) trimmed() string {
	if n.IsNull() {
		return ""
	}
	return strings.TrimSpace(n.node.Value)
}

// Bool reads any spelling that ParseBool knows, quoted or not.
func (n Node) Bool() (bool, error) {
	value, ok := ParseBool(n.trimmed())
	if !ok {
		return false, n.unexpected("true or false")
	}
	return value, nil
}

// ParseBool reads true, yes, on, 1 and their opposites and initials, in any case.
func ParseBool(text string) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "t", "yes", "y", "on", "1":
		return true, true
	case "false", "f", "no", "n", "off", "0":
		return false, true
	}
	return false, false
}

// Int reads a whole number, quoted or not. It refuses one such as 0644, which
// is octal to YAML and decimal on a command line.
func (n Node) Int() (int64, error) {
	text := n.trimmed()
	decimal, decimalErr := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	prefixed, prefixedErr := strconv.ParseInt(text, 0, 64)
	switch {
	case decimalErr == nil && prefixedErr == nil && decimal != prefixed:
		return 0, n.Errorf("%s could be decimal or octal; write %d or %d", text, decimal, prefixed)
	case decimalErr == nil:
		return decimal, nil
	case prefixedErr == nil:
		return prefixed, nil
	}
	return 0, n.unexpected("a whole number of at most 64 bits")
}

// Float reads a finite number, quoted or not.
func (n Node) Float() (float64, error) {
	value, ok := ParseFloat(n.trimmed())
	if !ok {
		return 0, n.unexpected("a number")
	}
	return value, nil
}

// ParseFloat reads a number that JSON can carry, and so no infinity or NaN.
func ParseFloat(text string) (value float64, ok bool) {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return value, err == nil && !math.IsInf(value, 0) && !math.IsNaN(value)
}

// HasLocalTag reports whether the value as typed began with a "!word", which Text leaves out.
func (n Node) HasLocalTag() bool {
	return n.node != nil && strings.HasPrefix(n.node.Tag, "!") && !strings.HasPrefix(n.node.Tag, "!!")
}
