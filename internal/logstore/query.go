package logstore

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/juju/loggo"
)

// Query selects records. The zero value selects none, since it starts at the end.
type Query struct {
	// Replay starts at the oldest record. So does Since, if it is set.
	Replay bool
	// Backlog otherwise starts this many matching records before the end.
	Backlog int
	// Follow waits for more records at the end.
	Follow bool
	// CaughtUp, if set, is called once, before that first happens.
	CaughtUp func() error `json:"-"`
	// MaxLines stops after that many records. Zero means no limit.
	MaxLines int

	// Level is the least severe level wanted.
	Level loggo.Level
	// Since leaves out older records.
	Since time.Time
	// An entity is a tag, in which "*" stands for any text.
	IncludeEntity, ExcludeEntity []string
	// A module stands for its submodules too.
	IncludeModule, ExcludeModule []string
	IncludeLabel, ExcludeLabel   []string
}

func (q Query) matches(r Record) bool {
	return r.Level >= q.Level && !r.Time.Before(q.Since) &&
		admits(q.IncludeEntity, q.ExcludeEntity, func(pattern string) bool {
			matched, _ := path.Match(pattern, r.Entity) // A malformed pattern matches no tag.
			return matched
		}) &&
		admits(q.IncludeModule, q.ExcludeModule, func(module string) bool {
			return r.Module == module || strings.HasPrefix(r.Module, module+".")
		}) &&
		admits(q.IncludeLabel, q.ExcludeLabel, func(label string) bool {
			return slices.Contains(r.Labels, label)
		})
}

func admits(include, exclude []string, match func(string) bool) bool {
	return (len(include) == 0 || slices.ContainsFunc(include, match)) && !slices.ContainsFunc(exclude, match)
}
