package state

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

const (
	// exportBatchBytes and exportBatchRecords keep a batch within one transaction of the target.
	exportBatchBytes   = 1 << 20
	exportBatchRecords = 4 * batchSize
	// tombstoneKind is the one kind that is exported from outside the model's root.
	tombstoneKind = "tombstones"
)

// Record is one of a model's records on its way to another controller.
type Record struct {
	// Key is relative to the model.
	Key string `json:"key"`
	// Bulk says that it lies outside the mirror.
	Bulk  bool   `json:"bulk,omitempty"`
	Value []byte `json:"value"`
}

func (r Record) kind() string {
	kind, _, _ := strings.Cut(r.Key, "/")
	return kind
}

// stored returns the record's key in the store.
func (k modelKeys) stored(r Record) string {
	if tag, ok := strings.CutPrefix(r.Key, tombstoneKind+"/"); ok {
		return k.tombstone(tag)
	}
	return k.root() + r.Key
}

// exportKeys returns the records that a migration carries, without their values.
func (v ModelView) exportKeys() ([]Record, error) {
	var all []Record
	kinds := modelKinds()
	for i, keys := range [][]string{store.Keys(v.r, v.keys.root()), store.BulkKeys(v.r, v.keys.root())} {
		for _, key := range keys {
			switch record := (Record{Key: strings.TrimPrefix(key, v.keys.root()), Bulk: i == 1}); kinds[record.kind()] {
			case carried:
				all = append(all, record)
			case left:
			default:
				return nil, refuse(errors.NotSupported, "this version cannot migrate records of the kind %q", record.kind())
			}
		}
	}
	return all, nil
}

// Export passes the model's records to send, a batch at a time. They belong
// together only if the model is frozen, as it is from PhaseImport on.
func (m *ModelState) Export(ctx context.Context, send func([]Record) error) error {
	return m.scan(ctx, true, send)
}

// scan needs no record of the model itself, so that it can read an import too.
func (m *ModelState) scan(ctx context.Context, withTombstones bool, visit func([]Record) error) error {
	keys := modelKeys{m.uuid}
	rest, err := Read(ctx, m.st, func(v View) ([]Record, error) {
		all, err := ModelView{View: v, keys: keys}.exportKeys()
		if withTombstones {
			for _, tag := range namesUnder(v.r, keys.tombstone("")) {
				all = append(all, Record{Key: tombstoneKind + "/" + tag})
			}
		}
		return all, err
	})
	for err == nil && len(rest) > 0 {
		var batch []Record
		if batch, err = Read(ctx, m.st, func(v View) ([]Record, error) { return v.readBatch(keys, rest), nil }); err == nil {
			rest = rest[len(batch):]
			err = visit(slices.DeleteFunc(batch, func(r Record) bool { return r.Value == nil }))
		}
	}
	return err
}

// readBatch returns at least one of the first records, with their values.
func (v View) readBatch(keys modelKeys, wanted []Record) (batch []Record) {
	size := 0
	for _, record := range wanted[:min(len(wanted), exportBatchRecords)] {
		get := store.Get[json.RawMessage]
		if record.Bulk {
			get = store.GetBulk[json.RawMessage]
		}
		record.Value, _ = get(v.r, keys.stored(record))
		if size += len(record.Value); size > exportBatchBytes && len(batch) > 0 {
			break
		}
		batch = append(batch, record)
	}
	return batch
}

// Summarize describes what Export gives, but for tombstones, which each controller prunes for itself.
func (m *ModelState) Summarize(ctx context.Context) (params.ExportSummary, error) {
	summary := params.ExportSummary{Kinds: map[string]params.ExportedKind{}}
	err := m.scan(ctx, false, func(batch []Record) error {
		for _, record := range batch {
			kind := summary.Kinds[record.kind()]
			sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %t %s", kind.SHA256, record.Key, record.Bulk, record.Value))
			summary.Kinds[record.kind()] = params.ExportedKind{
				Records: kind.Records + 1, Bytes: kind.Bytes + int64(len(record.Value)), SHA256: hex.EncodeToString(sum[:]),
			}
		}
		return nil
	})
	return summary, errors.Annotate(err, "cannot read the model's records")
}

// Manifest is what a target needs to know of a model beside its records.
type Manifest struct {
	Model Model `json:"model"`
	// ControllerUUID, ControllerVersion, StoreFormat and Cloud are the source's.
	ControllerUUID    string         `json:"controller-uuid"`
	ControllerVersion version.Number `json:"controller-version"`
	StoreFormat       int            `json:"store-format"`
	Cloud             cloud.Cloud    `json:"cloud"`
	// Credential is the content of the one that the model names.
	Credential params.CloudCredential `json:"credential,omitzero"`
	// Instances has the ids of those that the cloud started.
	Instances     []string      `json:"instances,omitempty"`
	AgentBinaries []tools.Tools `json:"agent-binaries,omitempty"`
	// Leaders has each application's.
	Leaders map[string]string `json:"leaders,omitempty"`
}

// Manifest describes the model to a target.
func (v ModelView) Manifest() Manifest {
	manifest := Manifest{
		Model:             v.Model(),
		ControllerUUID:    lookup[Controller](v.r, controllerKey).UUID,
		ControllerVersion: v.ControllerVersion(),
		StoreFormat:       store.Format(v.r),
		Cloud:             v.Cloud(),
		Credential:        v.cloudCredential(),
		AgentBinaries:     v.AgentBinaries(v.Model().AgentVersion),
		Leaders:           v.Migration(v.keys.uuid).Leaders,
	}
	for _, machine := range v.Machines() {
		if machine.Provisioned() && !machine.Enrolled && !names.IsContainerMachine(machine.ID) {
			manifest.Instances = append(manifest.Instances, machine.Instance.ID)
		}
	}
	return manifest
}
