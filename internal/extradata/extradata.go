// Package extradata reads the operator's own cloud-config, which model config
// holds as cloudinit-userdata.
//
// Scalars are passed on as they were typed, so that cloud-init gives "yes" and
// "0644" the meaning that it would in a file of its own.
package extradata

import (
	"slices"
	"strings"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/grigri-dev/grigri/internal/yamlin"
)

const name = "cloudinit-userdata"

// Data is a cloud-config, split by how it is merged with Grigri's.
type Data struct {
	// Before and After are commands to run around the agent's installation.
	Before, After []*yaml.Node
	// Files are items of write_files.
	Files []*yaml.Node
	// Other has the remaining keys and their values in turn.
	Other []*yaml.Node
}

// Parse reads text, which may be empty. Errors satisfy errors.NotValid.
func Parse(text string) (data Data, err error) {
	first, _, _ := strings.Cut(strings.TrimLeft(text, "\ufeff \t\r\n"), "\n")
	if strings.HasPrefix(first, "#!") || strings.HasPrefix(first, "## template:") || strings.HasPrefix(first, "#include") {
		return Data{}, errors.NewNotValid(nil, name+" must be plain cloud-config, not a script, a template or an include; "+
			"list commands under preruncmd or postruncmd")
	}
	root, err := yamlin.Parse(name, []byte(text))
	if err != nil {
		return Data{}, err
	}
	entries, err := root.Map()
	if err != nil {
		return Data{}, err
	}
	for _, entry := range entries {
		var value yaml.Node
		if err := entry.Value.Decode(&value); err != nil {
			return Data{}, err
		}
		if err := check(entry); err != nil {
			return Data{}, err
		}
		switch entry.Key {
		case "preruncmd":
			data.Before = append(data.Before, bare(&value).Content...)
		case "runcmd":
			data.After = slices.Concat(bare(&value).Content, data.After)
		case "postruncmd":
			data.After = append(data.After, bare(&value).Content...)
		case "write_files":
			data.Files = bare(&value).Content
		default:
			if !entry.Value.IsNull() {
				data.Other = append(data.Other, &yaml.Node{Kind: yaml.ScalarNode, Value: entry.Key}, bare(&value))
			}
		}
	}
	return data, nil
}

// check looks for what would make cloud-init skip a whole list, and Grigri's item with it.
func check(entry yamlin.Entry) error {
	if strings.ContainsFunc(entry.Key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return entry.Value.Errorf("%+q is not a key that cloud-init knows; look for stray or invisible characters", entry.Key)
	}
	commands := slices.Contains([]string{"preruncmd", "runcmd", "postruncmd"}, entry.Key)
	if !commands && entry.Key != "write_files" && entry.Key != "packages" {
		return nil
	}
	items, err := entry.Value.List()
	for _, item := range items {
		switch {
		case commands && !isCommand(item):
			return item.Errorf(`want a command; put one that holds ": " in quotes`)
		case entry.Key == "write_files" && item.Get("path").IsNull():
			return item.Errorf("want a map with a path")
		}
	}
	return err
}

// isCommand reports whether item is a line of shell, or a list of words.
func isCommand(item yamlin.Node) bool {
	if !item.IsList() {
		return !item.IsMap() && !item.IsNull()
	}
	words, _ := item.List()
	return !slices.ContainsFunc(words, func(word yamlin.Node) bool { return word.IsMap() || word.IsList() })
}

// bare returns a copy without comments, which only use up room, and without
// anchors, whose aliases have been expanded.
func bare(node *yaml.Node) *yaml.Node {
	copied := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value}
	for _, child := range node.Content {
		copied.Content = append(copied.Content, bare(child))
	}
	return copied
}
