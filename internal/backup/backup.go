// Package backup is the archive from which a controller can be rebuilt.
//
// It owns the format: a gzipped tar file of a manifest, the controller's keys, its
// store and its blobs, which ends with the SHA-256 of each. Both writing and reading
// are streamed. It links no store, so that the client can check a whole archive.
package backup

import (
	"time"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/cloud"
)

// Format is the version of the archive's layout.
const Format = 1

// The archive's entries, in order.
const (
	manifestEntry = "grigri-backup.json"
	keysEntry     = "keys.json"
	storeDir      = "store/"
	blobsDir      = "blobs/"
	sumsEntry     = "SHA256SUMS"
	// failureEntry takes the place of the rest, and says why the controller could not go on.
	failureEntry = "FAILED"
)

// Manifest describes a backup, with all that it takes to make a machine for its controller.
type Manifest struct {
	Format    int            `json:"format"`
	Version   version.Number `json:"version"`
	Created   time.Time      `json:"created"`
	CreatedBy string         `json:"created-by"`
	// StoreFormat is that of the store's items.
	StoreFormat int `json:"store-format"`

	ControllerName string      `json:"controller-name"`
	ControllerUUID string      `json:"controller-uuid"`
	Cloud          cloud.Cloud `json:"cloud"`
	APIPort        int         `json:"api-port"`
	StatePort      int         `json:"state-port"`
	APIAddresses   []string    `json:"api-addresses"`
	// Superusers are those who could log in.
	Superusers []string `json:"superusers"`
	// Models has each model's UUID, by owner/name.
	Models map[string]string `json:"models"`

	// ModelUUID and ModelConfig are those of the controller's own model.
	ModelUUID   string       `json:"model-uuid"`
	ModelConfig config.Model `json:"model-config"`
	// Machine is the controller machine that a restore rebuilds.
	Machine Machine `json:"machine"`
}

// Machine is a controller machine.
type Machine struct {
	ID          string               `json:"id"`
	Constraints constraints.Value    `json:"constraints,omitzero"`
	Given       cloud.GivenAddresses `json:"given-addresses,omitzero"`
}

// Keys are what agents and machines know their controller by, as PEM.
type Keys struct {
	CACert         string `json:"ca-cert"`
	CAPrivateKey   string `json:"ca-private-key"`
	SystemIdentity string `json:"system-identity"`
}

// Header is the start of an archive.
type Header struct {
	Manifest
	Keys Keys
}
