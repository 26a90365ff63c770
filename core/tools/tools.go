// Package tools describes the archives from which machines install their agents.
//
// An archive is a gzipped tar of jujud and jujuc for one architecture.
package tools

import "github.com/grigri-dev/grigri/core/version"

// Tools is an archive, and one place to get it.
type Tools struct {
	Version version.Binary `json:"version"`
	URL     string         `json:"url"`
	// SHA256 is in lower-case hex.
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// List holds archives in order of preference.
type List []*Tools

// Clone returns a copy that shares nothing with l, which must have no nil entry.
func (l List) Clone() List {
	var copied List
	for _, entry := range l {
		copied = append(copied, new(*entry))
	}
	return copied
}
