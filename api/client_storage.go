package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

var storageFacade = clientFacade{"Storage", 6}

// AddStorage gives units more storage, and returns a result for each request.
func (c *Conn) AddStorage(ctx context.Context, requests ...params.StorageAddParams) ([]params.StorageResult[params.AddStorageDetails], error) {
	result, err := callFor[params.StorageResults[params.AddStorageDetails]](ctx, c, storageFacade, "AddToUnit", params.StoragesAddParams{Storages: requests})
	return expectResults(result.Results, len(requests), err)
}

// AttachStorage gives detached storage to units.
func (c *Conn) AttachStorage(ctx context.Context, ids ...params.StorageAttachmentID) error {
	return callForErrors(ctx, c, storageFacade, "Attach", params.StorageAttachmentIDs{IDs: ids})
}

// DetachStorage starts to take storage from its units.
func (c *Conn) DetachStorage(ctx context.Context, args params.StorageDetachmentParams) error {
	return callForErrors(ctx, c, storageFacade, "DetachStorage", args)
}

// RemoveStorage starts the removal of storage.
func (c *Conn) RemoveStorage(ctx context.Context, storage ...params.RemoveStorageInstance) error {
	return callForErrors(ctx, c, storageFacade, "Remove", params.RemoveStorage{Storage: storage})
}

// StoragePools lists the pools that the filter selects.
func (c *Conn) StoragePools(ctx context.Context, filter params.StorageFilter) ([]params.StoragePool, error) {
	result, err := callFor[params.StoragePoolsResults](ctx, c, storageFacade, "ListPools", params.StorageFilters{Filters: []params.StorageFilter{filter}})
	results, err := expectResults(result.Results, 1, err)
	if err != nil {
		return nil, err
	}
	return results[0].Pools, nil
}

// CreateStoragePool adds a pool.
func (c *Conn) CreateStoragePool(ctx context.Context, pool params.StoragePool) error {
	return c.changePool(ctx, "CreatePool", pool)
}

// UpdateStoragePool replaces a pool's settings.
func (c *Conn) UpdateStoragePool(ctx context.Context, pool params.StoragePool) error {
	return c.changePool(ctx, "UpdatePool", pool)
}

// RemoveStoragePool deletes a pool that nothing uses.
func (c *Conn) RemoveStoragePool(ctx context.Context, name string) error {
	return c.changePool(ctx, "RemovePool", params.StoragePool{Name: name})
}

func (c *Conn) changePool(ctx context.Context, method string, pool params.StoragePool) error {
	return callForErrors(ctx, c, storageFacade, method, params.StoragePoolArgs{Pools: []params.StoragePool{pool}})
}
