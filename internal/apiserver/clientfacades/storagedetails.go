package clientfacades

import (
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func storageTag(id string) string { return names.NewStorageTag(id).String() }

func isFilesystem(s state.Storage) bool { return s.Kind == agentapi.FilesystemStorage }

// storageMachineTag is empty for storage that is on no machine.
func storageMachineTag(s state.Storage) string {
	if s.Machine == "" {
		return ""
	}
	return names.NewMachineTag(s.Machine).String()
}

func attachmentLife(s state.Storage) life.Value {
	if s.Detaching || s.Unit == "" {
		return life.Dying
	}
	return life.Alive
}

func storageDetails(s state.Storage) params.StorageDetails {
	info := s.Status()
	details := params.StorageDetails{
		StorageTag: storageTag(s.ID),
		Kind:       params.StorageKindBlock,
		Status:     params.StorageStatus{Status: string(info.Status), Info: info.Message, Since: optionalTime(info.Since)},
		Life:       s.Life,
		Persistent: s.IsVolume(),
	}
	if isFilesystem(s) {
		details.Kind = params.StorageKindFilesystem
	}
	if s.Unit != "" {
		details.OwnerTag = names.NewUnitTag(s.Unit).String()
		details.Attachments = map[string]params.StorageAttachmentDetails{details.OwnerTag: {
			StorageAttachmentID: params.StorageAttachmentID{StorageTag: details.StorageTag, UnitTag: details.OwnerTag},
			MachineTag:          storageMachineTag(s), Location: s.Placed.Path, Life: attachmentLife(s),
		}}
	}
	return details
}

// backingDetails gives a filesystem or a volume the number of its storage instance.
func backingDetails(s state.Storage) params.BackingDetails {
	storage := storageDetails(s)
	details := params.BackingDetails{
		Info: params.BackingInfo{Pool: s.Pool.Name, Size: s.Size}, Life: s.Life, Status: storage.Status, Storage: storage,
	}
	number, providerID := path.Base(s.ID), ""
	if s.Used {
		providerID = cmp.Or(s.Placed.VolumeID, s.ID)
	}
	attachment := params.BackingAttachment{ReadOnly: s.ReadOnly, Life: attachmentLife(s)}
	if isFilesystem(s) {
		details.FilesystemTag, details.Info.FilesystemID = "filesystem-"+number, &providerID
		attachment.MountPoint = s.Placed.Path
	} else {
		details.VolumeTag, details.Info.VolumeID, details.Info.Persistent = "volume-"+number, &providerID, &storage.Persistent
		attachment.DeviceName = strings.TrimPrefix(s.Placed.Path, "/dev/")
	}
	if s.Held {
		details.MachineAttachments = map[string]params.BackingAttachment{storageMachineTag(s): attachment}
	}
	return details
}

func namedStorage(ctx context.Context, c *facade.Context, args params.Entities) (params.StorageResults[params.StorageDetails], error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.StorageResults[params.StorageDetails], error) {
		return storageResults(args.Entities, func(entity params.Entity) (params.StorageDetails, error) {
			tag, err := parseTag(names.ParseStorageTag, entity.Tag)
			if err != nil {
				return params.StorageDetails{}, err
			}
			s, err := v.Storage(tag.Id())
			if err != nil {
				return params.StorageDetails{}, err
			}
			return storageDetails(s), nil
		}), nil
	})
}

func listStorage[T any](wanted func(state.Storage) bool, describe func(state.Storage) T) func(context.Context, *facade.Context, params.StorageFilters) (params.StorageResults[[]T], error) {
	return func(ctx context.Context, c *facade.Context, args params.StorageFilters) (params.StorageResults[[]T], error) {
		return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.StorageResults[[]T], error) {
			all := v.AllStorage()
			return storageResults(args.Filters, func(filter params.StorageFilter) ([]T, error) {
				list := []T{}
				for _, s := range all {
					if wanted(s) && selects(filter.Machines, storageMachineTag(s)) {
						list = append(list, describe(s))
					}
				}
				return list, nil
			}), nil
		})
	}
}

// addStorageStatus adds the storage that goes with what the filter has left.
func addStorageStatus(full *params.FullStatus, all []state.Storage, filter statusFilter) {
	for _, s := range all {
		application, _, _ := strings.Cut(s.Unit, "/")
		_, unitShown := full.Applications[application].Units[s.Unit]
		if len(filter) > 0 && !unitShown && !filter.matches(s.ID, s.Machine) {
			continue
		}
		details := backingDetails(s)
		full.Storage = append(full.Storage, details.Storage)
		if isFilesystem(s) {
			full.Filesystems = append(full.Filesystems, details)
		} else {
			full.Volumes = append(full.Volumes, details)
		}
	}
}

// affectedStorage says what a removal does with the storage that find returns.
func affectedStorage(ctx context.Context, c *facade.Context, how state.Removal, find func(state.ModelView) []state.Storage) (params.DestroyInfo, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (info params.DestroyInfo, _ error) {
		for _, s := range find(v) {
			if entity := (params.Entity{Tag: storageTag(s.ID)}); how.Storage == state.DestroyStorage || s.Life != life.Alive && !s.Keep {
				info.DestroyedStorage = append(info.DestroyedStorage, entity)
			} else {
				info.DetachedStorage = append(info.DetachedStorage, entity)
			}
		}
		return info, nil
	})
}
