package yamlin

import (
	"fmt"
	"strings"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"
)

// Node is a value in a document, and knows where it was written. The zero Node is null.
type Node struct {
	file string
	// path is the chain of keys that leads here, such as "options.port".
	path string
	node *yaml.Node
}

// Entry is one key of a map, with its value.
type Entry struct {
	Key   string
	Value Node
}

// File names the file that the node was written in.
func (n Node) File() string { return n.file }

// Exists reports whether the node was written at all, even as null.
func (n Node) Exists() bool { return n.node != nil }

// IsNull reports whether the node is absent, empty, "null" or "~".
func (n Node) IsNull() bool { return n.node == nil || n.is(yaml.ScalarNode) && n.node.Tag == "!!null" }

// IsMap reports whether the node is a map.
func (n Node) IsMap() bool { return n.is(yaml.MappingNode) }

// IsList reports whether the node is a list.
func (n Node) IsList() bool { return n.is(yaml.SequenceNode) }

func (n Node) is(kind yaml.Kind) bool { return n.node != nil && n.node.Kind == kind }

// Errorf returns an error that opens with the node's file, line and keys.
func (n Node) Errorf(format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	if n.path != "" {
		message = n.path + ": " + message
	}
	if n.node == nil {
		return invalid(n.file, 0, message)
	}
	return invalid(n.file, n.node.Line, message)
}

func (n Node) unexpected(want string) error {
	switch {
	case n.IsMap():
		return n.Errorf("want %s, got a map", want)
	case n.IsList():
		return n.Errorf("want %s, got a list", want)
	case n.IsNull():
		return n.Errorf("want %s, got nothing", want)
	}
	return n.Errorf("want %s, got %.60q", want, n.node.Value)
}

func (n Node) child(key string, node *yaml.Node) Node {
	if quoted := fmt.Sprintf("%q", key); quoted != `"`+key+`"` {
		key = quoted
	}
	if n.path != "" {
		key = n.path + "." + key
	}
	return Node{file: n.file, path: key, node: node}
}

// Get returns the value of a map's key: a null Node if there is none.
func (n Node) Get(key string) Node {
	if n.IsMap() {
		for i := 0; i < len(n.node.Content); i += 2 {
			if n.node.Content[i].Value == key {
				return n.child(key, n.node.Content[i+1])
			}
		}
	}
	return n.child(key, nil)
}

// Map returns a map's entries in the order written. Null has none.
func (n Node) Map() ([]Entry, error) {
	if n.IsNull() {
		return nil, nil
	}
	if !n.IsMap() {
		return nil, n.unexpected(`a map of "key: value" lines`)
	}
	entries := make([]Entry, len(n.node.Content)/2)
	for i := range entries {
		key := n.node.Content[2*i].Value
		entries[i] = Entry{Key: key, Value: n.child(key, n.node.Content[2*i+1])}
	}
	return entries, nil
}

// List returns a list's items. Null has none.
func (n Node) List() ([]Node, error) {
	if n.IsNull() {
		return nil, nil
	}
	if !n.IsList() {
		return nil, n.unexpected("a list")
	}
	items := make([]Node, len(n.node.Content))
	for i, item := range n.node.Content {
		items[i] = Node{file: n.file, path: n.path, node: item}
	}
	return items, nil
}

// TextMap returns a map of scalars as they were typed.
func (n Node) TextMap() (map[string]string, error) {
	return mapOf(n, Node.Text)
}

// Value returns the node as encoding/json would hold it, for places that
// declare no type. Whole numbers are int64; dates and "yes" stay text.
func (n Node) Value() (any, error) {
	switch {
	case n.IsNull():
		return nil, nil
	case n.IsMap():
		return mapOf(n, Node.Value)
	case n.IsList():
		items, err := n.List()
		values := make([]any, len(items))
		for i := 0; i < len(items) && err == nil; i++ {
			values[i], err = items[i].Value()
		}
		return values, err
	}
	switch n.node.Tag {
	case "!!bool":
		return n.Bool()
	case "!!int":
		var i int64
		if n.node.Decode(&i) == nil {
			return i, nil
		}
		return n.Float()
	case "!!float":
		return n.Float()
	}
	return n.Text()
}

func mapOf[T any](n Node, convert func(Node) (T, error)) (map[string]T, error) {
	entries, err := n.Map()
	if err != nil {
		return nil, err
	}
	values := make(map[string]T, len(entries))
	for _, entry := range entries {
		if values[entry.Key], err = convert(entry.Value); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Decode fills a value whose fields have yaml tags. String fields get the text
// as typed, and unknown keys are skipped. Null leaves out as it is.
func (n Node) Decode(out any) error {
	if n.IsNull() {
		return nil
	}
	err := n.node.Decode(out)
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		return errors.NewNotValid(nil, n.file+", "+strings.Join(mismatch.Errors, "; "))
	} else if err != nil {
		return n.Errorf("%v", err)
	}
	return nil
}
