package params

import (
	"time"

	"github.com/grigri-dev/grigri/core/life"
)

// StorageKind tells block devices from filesystems.
type StorageKind int

// The kinds of storage.
const (
	StorageKindBlock      StorageKind = 1
	StorageKindFilesystem StorageKind = 2
)

// StorageStatus is the status of a storage instance.
type StorageStatus struct {
	Status string     `json:"status"`
	Info   string     `json:"info"`
	Since  *time.Time `json:"since"`
}

// StorageDetails describes a storage instance.
type StorageDetails struct {
	StorageTag string `json:"storage-tag"`
	// OwnerTag is empty while no unit has the storage.
	OwnerTag string        `json:"owner-tag"`
	Kind     StorageKind   `json:"kind"`
	Status   StorageStatus `json:"status"`
	Life     life.Value    `json:"life,omitempty"`
	// Persistent says that the storage can outlive its machine.
	Persistent bool `json:"persistent"`
	// Attachments is by unit tag.
	Attachments map[string]StorageAttachmentDetails `json:"attachments,omitempty"`
}

// StorageAttachmentDetails says where a unit has a storage instance.
type StorageAttachmentDetails struct {
	StorageAttachmentID
	MachineTag string     `json:"machine-tag"`
	Location   string     `json:"location,omitempty"`
	Life       life.Value `json:"life,omitempty"`
}

// StorageAttachmentID names a storage instance and its unit.
type StorageAttachmentID struct {
	StorageTag string `json:"storage-tag"`
	UnitTag    string `json:"unit-tag"`
}

// StorageAttachmentIDs is the argument of Storage.Attach.
type StorageAttachmentIDs struct {
	IDs []StorageAttachmentID `json:"ids"`
}

// BackingDetails describes the filesystem or the volume behind a storage
// instance. It has the tag and the id of one or the other.
type BackingDetails struct {
	FilesystemTag string        `json:"filesystem-tag,omitempty"`
	VolumeTag     string        `json:"volume-tag,omitempty"`
	Info          BackingInfo   `json:"info"`
	Life          life.Value    `json:"life,omitempty"`
	Status        StorageStatus `json:"status"`
	// MachineAttachments is by machine tag.
	MachineAttachments map[string]BackingAttachment `json:"machine-attachments,omitempty"`
	Storage            StorageDetails               `json:"storage"`
}

// BackingInfo is what a provider made.
type BackingInfo struct {
	FilesystemID *string `json:"filesystem-id,omitempty"`
	VolumeID     *string `json:"volume-id,omitempty"`
	Persistent   *bool   `json:"persistent,omitempty"`
	Pool         string  `json:"pool"`
	// Size is in MiB.
	Size uint64 `json:"size"`
}

// BackingAttachment says where a machine has a filesystem or a volume.
type BackingAttachment struct {
	MountPoint string     `json:"mount-point,omitempty"`
	DeviceName string     `json:"device-name,omitempty"`
	ReadOnly   bool       `json:"read-only,omitempty"`
	Life       life.Value `json:"life,omitempty"`
}

// StorageFilters is the argument of the Storage facade's List methods, which give a result for each filter.
type StorageFilters struct {
	Filters []StorageFilter `json:"filters"`
}

// StorageFilter selects by each list that is not empty.
type StorageFilter struct {
	// Machines has tags, and applies to filesystems and volumes.
	Machines []string `json:"machines,omitempty"`
	// Names and Providers apply to pools.
	Names     []string `json:"names,omitempty"`
	Providers []string `json:"providers,omitempty"`
}

// StorageResults is the result of several of the Storage facade's methods.
type StorageResults[T any] struct {
	Results []StorageResult[T] `json:"results"`
}

// StorageResult is one item of StorageResults.
type StorageResult[T any] struct {
	Result T      `json:"result,omitzero"`
	Error  *Error `json:"error,omitempty"`
}

// StoragesAddParams is the argument of Storage.AddToUnit.
type StoragesAddParams struct {
	Storages []StorageAddParams `json:"storages"`
}

// StorageAddParams is one item of StoragesAddParams.
type StorageAddParams struct {
	UnitTag     string             `json:"unit"`
	Name        string             `json:"name"`
	Constraints StorageConstraints `json:"storage"`
}

// AddStorageDetails names the storage that was added.
type AddStorageDetails struct {
	StorageTags []string `json:"storage-tags"`
}

// StorageDetachmentParams is the argument of Storage.DetachStorage. A unit's tag may be empty.
type StorageDetachmentParams struct {
	IDs     StorageAttachmentIDs `json:"ids"`
	Force   bool                 `json:"force,omitempty"`
	MaxWait *time.Duration       `json:"max-wait,omitempty"`
}

// RemoveStorage is the argument of Storage.Remove.
type RemoveStorage struct {
	Storage []RemoveStorageInstance `json:"storage"`
}

// RemoveStorageInstance is one item of RemoveStorage.
type RemoveStorageInstance struct {
	Tag string `json:"tag"`
	// DestroyAttachments accepts storage that a unit has.
	DestroyAttachments bool `json:"destroy-attachments,omitempty"`
	// DestroyStorage destroys the data, which is otherwise left in the cloud.
	DestroyStorage bool           `json:"destroy-storage,omitempty"`
	Force          bool           `json:"force,omitempty"`
	MaxWait        *time.Duration `json:"max-wait,omitempty"`
}

// StoragePool is a provider of storage with its settings.
type StoragePool struct {
	Name     string         `json:"name"`
	Provider string         `json:"provider"`
	Attrs    map[string]any `json:"attrs"`
}

// StoragePoolArgs is the argument of Storage.CreatePool, UpdatePool and RemovePool.
type StoragePoolArgs struct {
	Pools []StoragePool `json:"pools"`
}

// StoragePoolsResults is the result of Storage.ListPools.
type StoragePoolsResults struct {
	Results []StoragePoolsResult `json:"results"`
}

// StoragePoolsResult is one item of StoragePoolsResults.
type StoragePoolsResult struct {
	Pools []StoragePool `json:"storage-pools"`
}
