package facade

import (
	"maps"
	"sync"
	"time"
)

// downloadMemory is well within the time for which the blob store keeps a blob that no record names.
const downloadMemory = 5 * time.Minute

// Downloads remembers which model has just brought which blob into the store,
// so that the several calls of one deployment share one download. The zero value is empty.
type Downloads struct {
	mu      sync.Mutex
	expires map[download]time.Time
}

type download struct{ modelUUID, sha256 string }

// Add notes a download whose hash was checked.
func (d *Downloads) Add(modelUUID, sha256 string, now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.expires == nil {
		d.expires = map[download]time.Time{}
	}
	maps.DeleteFunc(d.expires, func(_ download, expires time.Time) bool { return !now.Before(expires) })
	d.expires[download{modelUUID, sha256}] = now.Add(downloadMemory)
}

// Has reports whether the model has downloaded the blob lately.
func (d *Downloads) Has(modelUUID, sha256 string, now time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return now.Before(d.expires[download{modelUUID, sha256}])
}
