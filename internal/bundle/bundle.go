// Package bundle reads bundles and compares them with a model: to plan a
// deployment, to show the difference, or to write the model as a bundle.
//
// It changes nothing and calls no controller. Every key of a bundle is either
// acted on or refused, and an error names the file and the line.
package bundle

import (
	"encoding/base64"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

// Bundle is a bundle with its overlays applied.
type Bundle struct {
	Applications map[string]*Application
	Machines     map[string]*Machine
	Relations    []Relation
}

// Application is an entry of "applications".
type Application struct {
	Name string
	// Charm is an absolute path, a local: URL, or a name on Charmhub.
	Charm   string
	Channel string
	// Revision is nil for the channel's newest.
	Revision *int
	Base     charm.Base
	// FallbackBase is the bundle's, for a charm that runs on it.
	FallbackBase charm.Base
	NumUnits     int
	// Constraints and Trust are nil if the bundle does not say.
	Constraints *constraints.Value
	Trust       *bool
	Bindings    map[string]string
	// Exposed is by endpoint, with "" for all. It is nil if the bundle does not say.
	Exposed map[string]Exposure
	Storage map[string]string
	// Resources has an absolute path, or a revision on Charmhub, for each name.
	Resources   map[string]string
	Annotations map[string]string

	options map[string]yamlin.Node
	to      []placement
	at      yamlin.Node
}

// Errorf returns an error that opens with where the application's charm is named.
func (a *Application) Errorf(format string, args ...any) error { return a.at.Errorf(format, args...) }

// Machine is an entry of "machines".
type Machine struct {
	Base        charm.Base
	Constraints constraints.Value
	Annotations map[string]string

	fallbackBase charm.Base
	at           yamlin.Node
}

// Relation is an entry of "relations". Each end is "web" or "web:db".
type Relation struct {
	Ends [2]string
	at   yamlin.Node
}

// Names returns the names of the applications, in order.
func (b *Bundle) Names() []string { return sorted(b.Applications) }

// PreferredBases returns the bases that would suit an application that names none, the best first.
func (b *Bundle) PreferredBases(a *Application) []charm.Base {
	var bases []charm.Base
	for _, p := range a.to {
		if machine := b.Machines[p.target]; machine != nil && p.container == "" {
			bases = append(bases, machine.Base)
		}
	}
	return append(bases, a.FallbackBase)
}

func sorted[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// settings converts the application's options by their types. A nil value is a reset.
func (a *Application) settings(declared charm.Config) (charm.Settings, error) {
	settings := charm.Settings{}
	for _, name := range sorted(a.options) {
		node := a.options[name]
		text, included, err := include(node)
		if err != nil {
			return nil, err
		}
		if !included {
			if settings[name], err = declared.ParseValue(name, node); err != nil {
				return nil, err
			}
			continue
		}
		parsed, err := declared.ParseText(map[string]string{name: text})
		if err != nil {
			return nil, node.Errorf("%v", err)
		}
		settings[name] = parsed[name]
	}
	return settings, nil
}

const (
	includeFile   = "include-file://"
	includeBase64 = "include-base64://"
)

func isInclude(text string) bool {
	return strings.HasPrefix(text, includeFile) || strings.HasPrefix(text, includeBase64)
}

// include returns a scalar's text, or the content of the file that it asks for.
func include(n yamlin.Node) (text string, included bool, err error) {
	if text, err = n.Text(); err != nil || !isInclude(text) {
		return text, false, err
	}
	_, path, _ := strings.Cut(text, "://")
	data, err := readIncluded(beside(n, path))
	if err == nil && strings.HasPrefix(text, includeBase64) {
		return base64.StdEncoding.EncodeToString(data), true, nil
	}
	if err == nil {
		data, err = yamlin.DecodeText(path, data)
	}
	if err != nil {
		return "", false, n.Errorf("cannot include the file: %v", err)
	}
	return string(data), true, nil
}

func readIncluded(path string) ([]byte, error) {
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Trace(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, yamlin.MaxSize+1))
	if len(data) > yamlin.MaxSize {
		return nil, errors.Errorf("%s is larger than the limit of 4 MiB", path)
	}
	return data, errors.Trace(err)
}

// beside resolves a path from the directory of the file that n was written in.
func beside(n yamlin.Node, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(n.File()), path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
