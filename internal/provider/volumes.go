package provider

import "github.com/grigri-dev/grigri/internal/storageprovisioner"

// VolumeSource is an Environ whose cloud has storage that outlives instances.
// Environ.Destroy leaves that storage alone.
type VolumeSource interface {
	Volumes() storageprovisioner.Backend
}
