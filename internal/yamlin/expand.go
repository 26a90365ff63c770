package yamlin

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// expander copies a document without its aliases and merge keys, so that
// whatever walks the copy meets a bounded tree whose keys are unique text.
type expander struct {
	file  string
	spent int
}

func (e *expander) expand(n *yaml.Node, depth int, aliased bool) (*yaml.Node, error) {
	if depth > maxDepth {
		return nil, invalid(e.file, n.Line, fmt.Sprintf("values are nested deeper than the limit of %d levels", maxDepth))
	}
	if n.Kind == yaml.AliasNode {
		return e.expand(n.Alias, depth, true)
	}
	if aliased {
		if e.spent += nodeCost + len(n.Value); e.spent > maxExpansion {
			return nil, invalid(e.file, n.Line, "aliases expand beyond the limit of 16 MiB")
		}
	}
	out := *n
	out.Anchor = ""
	out.Content = make([]*yaml.Node, len(n.Content))
	var err error
	for i, child := range n.Content {
		if out.Content[i], err = e.expand(child, depth+1, aliased); err != nil {
			return nil, err
		}
	}
	if n.Kind == yaml.MappingNode {
		out.Content, err = e.merge(out.Content)
	}
	return &out, err
}

// merge checks a mapping's keys and replaces each "<<" with the pairs that it
// brings in. The mapping's own keys win, and then the earlier source.
func (e *expander) merge(pairs []*yaml.Node) ([]*yaml.Node, error) {
	var merged, sources []*yaml.Node
	seen := make(map[string]int, len(pairs)/2)
	for i := 0; i < len(pairs); i += 2 {
		key, value := pairs[i], pairs[i+1]
		first, repeated := seen[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, invalid(e.file, key.Line, "a key must be plain text; put a value that starts with { or [ in quotes")
		case key.Style == 0 && commonCause(key.Value) != "":
			// No-break spaces parse as part of the key, which would then be skipped as unknown.
			return nil, invalid(e.file, key.Line, commonCause(key.Value))
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		case key.Tag == "!!merge":
			sources = append(sources, value)
		case repeated:
			return nil, invalid(e.file, key.Line, fmt.Sprintf("%q is already set on line %d; keep one of the two", key.Value, first))
		default:
			seen[key.Value] = key.Line
			merged = append(merged, key, value)
		}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return nil, invalid(e.file, source.Line, `only a map can be merged with "<<"`)
		}
		for i := 0; i < len(source.Content); i += 2 {
			key := source.Content[i]
			if _, ok := seen[key.Value]; !ok {
				seen[key.Value] = key.Line
				merged = append(merged, key, source.Content[i+1])
			}
		}
	}
	return merged, nil
}
