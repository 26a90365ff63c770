package state

import (
	"slices"

	"github.com/grigri-dev/grigri/core/tools"
)

// blobs lists the SHA-256 of every blob that the model's records point to. Each
// kind of record that has one belongs here: any other blob is deleted.
func (v ModelView) blobs() []string {
	hashes := v.resourceBlobs()
	for _, ch := range records[Charm](v.r, v.keys.charms()) {
		hashes = append(hashes, ch.SHA256)
	}
	return hashes
}

// HasBlob reports whether a record of the model points to the blob.
func (v ModelView) HasBlob(sha256 string) bool { return slices.Contains(v.blobs(), sha256) }

// BlobsInUse returns the SHA-256 of every blob that any record points to.
func (v View) BlobsInUse() map[string]bool {
	inUse := make(map[string]bool)
	for _, archive := range records[tools.Tools](v.r, agentBinariesPrefix) {
		inUse[archive.SHA256] = true
	}
	for _, uuid := range append(namesUnder(v.r, modelsPrefix), v.Arrivals()...) {
		for _, hash := range (ModelView{View: v, keys: modelKeys{uuid}}).blobs() {
			inUse[hash] = true
		}
	}
	return inUse
}
