package clientfacades

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerStorage(r *facade.Registry) {
	const read, write = facade.ModelReader, facade.ModelWriter
	f := r.Facade("Storage", facade.OnModel, 6)
	facade.Method(f, "StorageDetails", read, namedStorage)
	facade.Method(f, "ListStorageDetails", read, listStorage(func(state.Storage) bool { return true }, storageDetails))
	facade.Method(f, "ListFilesystems", read, listStorage(isFilesystem, backingDetails))
	facade.Method(f, "ListVolumes", read, listStorage(func(s state.Storage) bool { return !isFilesystem(s) }, backingDetails))
	facade.Method(f, "AddToUnit", write, addStorage)
	facade.Method(f, "Attach", write, attachStorage)
	facade.Method(f, "DetachStorage", write, detachStorage)
	facade.Method(f, "Remove", write, removeStorage)
	facade.Method(f, "ListPools", read, listPools)
	facade.Method(f, "CreatePool", write, changePools((*state.ModelState).AddStoragePool))
	facade.Method(f, "UpdatePool", write, changePools((*state.ModelState).UpdateStoragePool))
	facade.Method(f, "RemovePool", write, changePools(func(m *state.ModelState, ctx context.Context, pool state.StoragePool) error {
		return m.RemoveStoragePool(ctx, pool.Name)
	}))
}

func storageDirective(cons params.StorageConstraints) state.StorageDirective {
	return state.StorageDirective{Pool: cons.Pool, Size: cons.Size, Count: int(min(cons.Count, math.MaxInt16))}
}

func parseStorageTags(tags []string) ([]string, error) {
	var ids []string
	for _, text := range tags {
		tag, err := parseTag(names.ParseStorageTag, text)
		if err != nil {
			return nil, err
		}
		ids = append(ids, tag.Id())
	}
	return ids, nil
}

// destroyingIf is how, with storage destroyed if the client asked for that, and otherwise kept.
func destroyingIf(destroy bool, how state.Removal) state.Removal {
	if destroy {
		how.Storage = state.DestroyStorage
	}
	return how
}

// disposing is how, with storage destroyed or released if the client chose either.
func disposing(destroy *bool, how state.Removal) state.Removal {
	if destroy != nil {
		how.Storage = state.ReleaseStorage
	}
	return destroyingIf(destroy != nil && *destroy, how)
}

func storageResults[A, R any](items []A, fn func(A) (R, error)) params.StorageResults[R] {
	return params.StorageResults[R]{Results: each(items, func(item A) params.StorageResult[R] {
		result, err := fn(item)
		if err != nil {
			return params.StorageResult[R]{Error: facade.WireError(err)}
		}
		return params.StorageResult[R]{Result: result}
	})}
}

func addStorage(ctx context.Context, c *facade.Context, args params.StoragesAddParams) (params.StorageResults[params.AddStorageDetails], error) {
	return storageResults(args.Storages, func(arg params.StorageAddParams) (params.AddStorageDetails, error) {
		unit, err := parseTag(names.ParseUnitTag, arg.UnitTag)
		if err != nil {
			return params.AddStorageDetails{}, err
		}
		ids, err := c.Model.AddStorage(ctx, unit.Id(), arg.Name, storageDirective(arg.Constraints))
		return params.AddStorageDetails{StorageTags: each(ids, storageTag)}, err
	}), nil
}

func attachStorage(ctx context.Context, c *facade.Context, args params.StorageAttachmentIDs) (params.ErrorResults, error) {
	return errorResults(args.IDs, func(arg params.StorageAttachmentID) error {
		storage, badStorage := parseTag(names.ParseStorageTag, arg.StorageTag)
		unit, badUnit := parseTag(names.ParseUnitTag, arg.UnitTag)
		if err := cmp.Or(badStorage, badUnit); err != nil {
			return err
		}
		return c.Model.AttachStorage(ctx, unit.Id(), storage.Id())
	}), nil
}

func detachStorage(ctx context.Context, c *facade.Context, args params.StorageDetachmentParams) (params.ErrorResults, error) {
	return errorResults(args.IDs.IDs, func(arg params.StorageAttachmentID) error {
		storage, err := parseTag(names.ParseStorageTag, arg.StorageTag)
		var unit names.UnitTag
		if err == nil && arg.UnitTag != "" {
			unit, err = parseTag(names.ParseUnitTag, arg.UnitTag)
		}
		if err != nil {
			return err
		}
		return c.Model.DetachStorage(ctx, storage.Id(), unit.Id(), removal(args.Force, args.MaxWait, false))
	}), nil
}

func removeStorage(ctx context.Context, c *facade.Context, args params.RemoveStorage) (params.ErrorResults, error) {
	return errorResults(args.Storage, func(arg params.RemoveStorageInstance) error {
		tag, err := parseTag(names.ParseStorageTag, arg.Tag)
		if err != nil {
			return err
		}
		return c.Model.RemoveStorage(ctx, tag.Id(), arg.DestroyAttachments, disposing(&arg.DestroyStorage, removal(arg.Force, arg.MaxWait, false)))
	}), nil
}

// selects reports whether one list of a filter lets a value through.
func selects(list []string, value string) bool { return len(list) == 0 || slices.Contains(list, value) }

func listPools(ctx context.Context, c *facade.Context, args params.StorageFilters) (params.StoragePoolsResults, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.StoragePoolsResults, error) {
		return params.StoragePoolsResults{Results: each(args.Filters, func(filter params.StorageFilter) params.StoragePoolsResult {
			pools := slices.DeleteFunc(v.StoragePools(), func(pool state.StoragePool) bool {
				return !selects(filter.Names, pool.Name) || !selects(filter.Providers, pool.Provider)
			})
			return params.StoragePoolsResult{Pools: each(pools, func(pool state.StoragePool) params.StoragePool {
				return params.StoragePool{Name: pool.Name, Provider: pool.Provider, Attrs: eachValue(pool.Attrs, func(value string) any { return value })}
			})}
		})}, nil
	})
}

func changePools(change func(*state.ModelState, context.Context, state.StoragePool) error) func(context.Context, *facade.Context, params.StoragePoolArgs) (params.ErrorResults, error) {
	return func(ctx context.Context, c *facade.Context, args params.StoragePoolArgs) (params.ErrorResults, error) {
		return errorResults(args.Pools, func(pool params.StoragePool) error {
			attrs := eachValue(pool.Attrs, func(value any) string { return fmt.Sprint(value) })
			return change(c.Model, ctx, state.StoragePool{Name: pool.Name, Provider: pool.Provider, Attrs: attrs})
		}), nil
	}
}
