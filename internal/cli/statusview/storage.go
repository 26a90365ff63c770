package statusview

import (
	"cmp"
	"maps"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/names"
)

// Storage is a model's storage, with the filesystems and volumes behind it.
type Storage struct {
	Instances   map[string]storageInstance `json:"storage,omitempty"`
	Filesystems map[string]backing         `json:"filesystems,omitempty"`
	Volumes     map[string]backing         `json:"volumes,omitempty"`
}

type storageInstance struct {
	Kind        string      `json:"kind"`
	Life        life.Value  `json:"life,omitempty"`
	Status      detail      `json:"status"`
	Persistent  bool        `json:"persistent"`
	Attachments attachments `json:"attachments,omitzero"`
}

type attachments struct {
	Machines map[string]machineAttachment `json:"machines,omitempty"`
	Units    map[string]unitAttachment    `json:"units,omitempty"`
}

type unitAttachment struct {
	Machine  string     `json:"machine,omitempty"`
	Location string     `json:"location,omitempty"`
	Life     life.Value `json:"life,omitempty"`
}

type machineAttachment struct {
	// MountPoint is nil for a volume.
	MountPoint *string    `json:"mount-point,omitempty"`
	Device     string     `json:"device,omitempty"`
	ReadOnly   bool       `json:"read-only"`
	Life       life.Value `json:"life,omitempty"`
}

type backing struct {
	ProviderID  string      `json:"provider-id,omitempty"`
	Storage     string      `json:"storage"`
	Attachments attachments `json:"attachments,omitzero"`
	Pool        string      `json:"pool"`
	Size        uint64      `json:"size"`
	// Persistent is nil for a filesystem.
	Persistent *bool      `json:"persistent,omitempty"`
	Life       life.Value `json:"life,omitempty"`
	Status     detail     `json:"status"`
}

// idOf is empty for text that is not a tag.
func idOf(text string) string {
	if tag, err := names.ParseTag(text); err == nil {
		return tag.Id()
	}
	return ""
}

// NewStorage describes the storage in a model's status.
func NewStorage(full params.FullStatus, times Times) (s Storage) {
	if len(full.Storage) == 0 {
		return s
	}
	s = Storage{map[string]storageInstance{}, map[string]backing{}, map[string]backing{}}
	for _, details := range full.Storage {
		s.Instances[idOf(details.StorageTag)] = times.storageInstance(details)
	}
	for _, details := range full.Filesystems {
		s.Filesystems[strings.TrimPrefix(details.FilesystemTag, "filesystem-")] = times.backing(details)
	}
	for _, details := range full.Volumes {
		s.Volumes[strings.TrimPrefix(details.VolumeTag, "volume-")] = times.backing(details)
	}
	return s
}

func (t Times) storageInstance(s params.StorageDetails) storageInstance {
	view := storageInstance{
		Kind: "block", Life: s.Life, Persistent: s.Persistent,
		Status: t.detail(params.DetailedStatus{Status: s.Status.Status, Info: s.Status.Info, Since: s.Status.Since}),
	}
	if s.Kind == params.StorageKindFilesystem {
		view.Kind = "filesystem"
	}
	if a, attached := s.Attachments[s.OwnerTag]; attached {
		view.Attachments.Units = map[string]unitAttachment{idOf(a.UnitTag): {Machine: idOf(a.MachineTag), Location: a.Location, Life: a.Life}}
	}
	return view
}

func (t Times) backing(b params.BackingDetails) backing {
	instance := t.storageInstance(b.Storage)
	view := backing{
		ProviderID: *cmp.Or(b.Info.FilesystemID, b.Info.VolumeID, new("")), Storage: idOf(b.Storage.StorageTag), Attachments: instance.Attachments,
		Pool: b.Info.Pool, Size: b.Info.Size, Persistent: b.Info.Persistent, Life: b.Life, Status: instance.Status,
	}
	for tag, a := range b.MachineAttachments {
		shown := machineAttachment{Device: a.DeviceName, ReadOnly: a.ReadOnly, Life: a.Life}
		if b.FilesystemTag != "" {
			shown.MountPoint = &a.MountPoint
		}
		view.Attachments.Machines = map[string]machineAttachment{idOf(tag): shown}
	}
	return view
}

// Table has a row for each filesystem and volume, under a first column with the given heading.
func (s Storage) Table(unitHeading string) *terminal.Table {
	rows := map[string]backing{}
	for _, all := range []map[string]backing{s.Filesystems, s.Volumes} {
		for b := range maps.Values(all) {
			rows[b.Storage] = b
		}
	}
	table := &terminal.Table{Header: []string{unitHeading, "Storage ID", "Type", "Pool", "Mountpoint", "Size", "Status", "Message"}}
	for _, id := range terminal.SortedKeys(rows) {
		b, kind := rows[id], "filesystem"
		if b.Persistent != nil {
			kind = "block"
		}
		var unit, location string
		for name, attachment := range b.Attachments.Units {
			unit, location = name, attachment.Location
		}
		table.Add(unit, id, kind, b.Pool, location, humanize.IBytes(b.Size<<20), b.Status.Current, b.Status.Message)
	}
	return table
}
