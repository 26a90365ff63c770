package hook

import "strings"

// The kinds of storage hook.
const (
	StorageAttached  Kind = "storage-attached"
	StorageDetaching Kind = "storage-detaching"
)

// Storage is a storage instance as a charm sees it.
type Storage struct {
	ID       string `json:"id"`
	Kind     string `json:"kind"`
	Location string `json:"location"`
}

// Name is that of the charm's store.
func (s Storage) Name() string {
	name, _, _ := strings.Cut(s.ID, "/")
	return name
}

// IsStorage reports whether h is a storage hook.
func (h Hook) IsStorage() bool { return h.Storage.ID != "" }
