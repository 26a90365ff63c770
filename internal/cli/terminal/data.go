package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"
)

// JSON gives one line. It also escapes the control characters that JSON allows raw.
func JSON(value any) (string, error) {
	var encoded, out strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", errors.Trace(err)
	}
	if isPlain(encoded.String()) {
		return encoded.String(), nil
	}
	for _, r := range encoded.String() {
		if Unsafe(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String(), nil
}

// YAML goes by way of JSON, so that the two formats cannot drift apart.
func YAML(value any) (string, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", errors.Trace(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	node, err := yamlNode(decoder)
	if err != nil {
		return "", errors.Trace(err)
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(node); err != nil {
		return "", errors.Trace(err)
	}
	// The encoder escapes the other control characters, and yamlNode has put these in double quotes.
	return bidiControl.ReplaceAllStringFunc(out.String(), Text), nil
}

var (
	bidiControl = regexp.MustCompile(`[\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)
	// needsQuotes matches the text that YAML 1.1 readers, such as Python's, take
	// for something else, and the starts that a literal block would garble.
	needsQuotes = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|<<|=)$|^[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?$|^\s`)
)

func yamlNode(decoder *json.Decoder) (*yaml.Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch token := token.(type) {
	case nil:
		node.Value = "null"
	case string:
		node.Tag, node.Value = "!!str", token
		if needsQuotes.MatchString(token) || bidiControl.MatchString(token) {
			node.Style = yaml.DoubleQuotedStyle
		}
	case json.Delim:
		node.Kind = yaml.MappingNode
		if token == '[' {
			node.Kind = yaml.SequenceNode
		}
		for decoder.More() {
			child, err := yamlNode(decoder)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = decoder.Token()
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, err
}
