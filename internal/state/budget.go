package state

import (
	"context"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/controllerconfig"
	"github.com/grigri-dev/grigri/internal/store"
)

// Four kinds of record lie outside the mirror. Each has a budget for a model and
// a total for the controller, and the totals leave a quarter of the store's quota
// to the mirror. The two kinds that can be pruned are shared out equally. Of
// unit state and secrets, the write that would exceed a budget is refused.
// Metrics that wait for a collector lie there too, within a much smaller total.
const (
	allHistorySize = 1 << 30
	allTasksSize   = 1 << 30
)

// ModelCount returns how many models there are, the controller's own included.
func (v View) ModelCount() int { return len(store.Keys(v.r, modelsPrefix)) }

// shareOf holds a model's setting, of which zero is no limit, to its share of a total.
func (v View) shareOf(total int64, setting uint64) int64 {
	share := total / int64(max(v.ModelCount(), 1))
	if setting == 0 || setting > uint64(share) {
		return share
	}
	return int64(setting)
}

// allowance limits a kind of record that is never pruned.
type allowance struct {
	what, remedy string
	// key is where perModel is set.
	key             string
	perModel, total int64
	usage           func(ModelView) int64
}

// checkAllowance is for a transaction that has added to the usage.
func (v ModelView) checkAllowance(a allowance) error {
	if a.usage(v) > a.perModel {
		return refuse(errors.QuotaLimitExceeded, "the %s of a model may take at most %s\n%s, or raise %s with \"grigri controller-config\".",
			a.what, humanize.IBytes(uint64(a.perModel)), a.remedy, a.key)
	}
	uuids := namesUnder(v.r, modelsPrefix)
	var used int64
	for _, uuid := range uuids {
		used += a.usage(ModelView{View: v.View, keys: modelKeys{uuid}})
	}
	if used > a.total {
		return refuse(errors.QuotaLimitExceeded, "the %s of all models together may take at most %s\n%s.", a.what, humanize.IBytes(uint64(a.total)), a.remedy)
	}
	return nil
}

// checkSecretBudget is for the end of a transaction that added a revision, so
// that what it removed makes room.
func (v ModelView) checkSecretBudget() error {
	return v.checkAllowance(allowance{
		what: "secrets", remedy: "Remove secrets or their old revisions",
		key: controllerconfig.ModelSecretsSizeKey, perModel: v.ControllerConfig().ModelSecretsSize(), total: controllerconfig.AllSecretsSize,
		usage: func(v ModelView) int64 { return int64(v.secretUsage()) },
	})
}

// statePage is the step in which a unit's state is counted, rounding down. Most
// units so count for nothing, and their hooks conflict with no other's.
const statePage = 16 << 10

func (k modelKeys) statePages() string { return k.root() + "charm-state-pages/" }

// chargeUnitState records the new size of a unit's state. One that does not grow is never refused.
func (t modelTxn) chargeUnitState(unit string, size int) error {
	key, pages := t.keys.statePages()+unit, int64(size/statePage)
	before := lookup[int64](t.r, key)
	switch pages {
	case before:
	case 0:
		t.tx.Delete(key)
	default:
		t.tx.Put(key, pages)
	}
	if pages <= before {
		return nil
	}
	return t.checkAllowance(allowance{
		what: "unit state", remedy: "Have the charms store less",
		key: controllerconfig.ModelUnitStateSizeKey, perModel: t.ControllerConfig().ModelUnitStateSize(), total: controllerconfig.AllUnitStateSize,
		usage: func(v ModelView) (bytes int64) {
			for _, pages := range records[int64](v.r, v.keys.statePages()) {
				bytes += pages * statePage
			}
			return bytes
		},
	})
}

// pruneAllCharms is for the charms that were too new to go when the last one was added.
func (st *State) pruneAllCharms(ctx context.Context) error {
	uuids, err := Read(ctx, st, func(v View) ([]string, error) { return namesUnder(v.r, modelsPrefix), nil })
	if err != nil {
		return err
	}
	for _, uuid := range uuids {
		err := st.Model(uuid).remove(ctx, func(t modelTxn) error { t.pruneCharms(); return nil })
		if err != nil && !errors.Is(err, ErrModelNotFound) && !errors.Is(err, ErrMigrating) {
			return err
		}
	}
	return nil
}
