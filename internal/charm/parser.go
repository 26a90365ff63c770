package charm

import (
	"strings"

	"github.com/grigri-dev/grigri/internal/yamlin"
)

// parser reads a charm's YAML files. It keeps the first error and carries on
// with zero values, so that the code for each file reads like its schema.
type parser struct {
	err error
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// file parses one of the charm's files. A missing one is null.
func (p *parser) file(files *tree, name string) yamlin.Node {
	root, err := yamlin.Parse(name, p.content(files, name, yamlin.MaxSize+1))
	p.fail(err)
	p.entries(root)
	return root
}

func (p *parser) firstLine(files *tree, name string) string {
	text, err := yamlin.DecodeText(name, p.content(files, name, 4096))
	p.fail(err)
	line, _, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
	return strings.TrimSpace(line)
}

func (p *parser) content(files *tree, name string, limit int64) []byte {
	e := files.file(name)
	if e == nil {
		return nil
	}
	data, err := e.head(limit)
	p.fail(err)
	return data
}

func (p *parser) entries(n yamlin.Node) []yamlin.Entry {
	entries, err := n.Map()
	p.fail(err)
	return entries
}

// items takes a lone value as a list of one.
func (p *parser) items(n yamlin.Node) []yamlin.Node {
	if !n.IsNull() && !n.IsList() {
		return []yamlin.Node{n}
	}
	items, err := n.List()
	p.fail(err)
	return items
}

func (p *parser) text(n yamlin.Node) string {
	text, err := n.Text()
	p.fail(err)
	return text
}

func (p *parser) texts(n yamlin.Node) []string {
	var texts []string
	for _, item := range p.items(n) {
		texts = append(texts, p.text(item))
	}
	return texts
}

// required returns the text of a key that parent must have.
func (p *parser) required(parent yamlin.Node, key string) string {
	text := strings.TrimSpace(p.text(parent.Get(key)))
	if text == "" {
		p.fail(parent.Errorf("%q is missing", key))
	}
	return text
}

// choice returns one of choices: the first if n is null.
func (p *parser) choice(n yamlin.Node, choices ...string) string {
	if n.IsNull() {
		return choices[0]
	}
	text := p.text(n)
	for _, choice := range choices {
		if text == choice {
			return text
		}
	}
	p.fail(n.Errorf("want one of %s, got %.60q", strings.Join(choices, ", "), text))
	return ""
}

func (p *parser) flag(n yamlin.Node) bool {
	if n.IsNull() {
		return false
	}
	value, err := n.Bool()
	p.fail(err)
	return value
}

// parseMap parses each value of a map. It returns nil for an empty one, which
// is what JSON gives back.
func parseMap[T any](p *parser, n yamlin.Node, parse func(name string, n yamlin.Node) T) map[string]T {
	entries := p.entries(n)
	if len(entries) == 0 {
		return nil
	}
	values := make(map[string]T, len(entries))
	for _, entry := range entries {
		values[entry.Key] = parse(entry.Key, entry.Value)
	}
	return values
}
