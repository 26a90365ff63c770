package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
)

const (
	// recordOverhead is what an operation or a task counts for when it holds
	// nothing, so that the budget bounds their number too.
	recordOverhead = 4 << 10
	// taskHeadroom is how far unfinished operations, which are never pruned, may overrun the budget.
	taskHeadroom = 64 << 20

	noTaskRoom = "unfinished operations take up all of the model's " + config.MaxActionResultsSizeKey
)

// spareTaskBytes is negative when the model is over its budget.
func (v ModelView) spareTaskBytes() int64 {
	return v.shareOf(allTasksSize, v.Config().MaxActionResultsSize()) - lookup[int64](v.r, v.keys.taskBytes())
}

func (v ModelView) hasTaskRoom(size int) bool { return int64(size) <= v.spareTaskBytes()+taskHeadroom }

// TaskBudget compares the model's operations with its limits.
func (v ModelView) TaskBudget() agentapi.TaskBudget {
	return agentapi.TaskBudget{MaxAge: v.Config().MaxActionResultsAge(), Excess: max(0, -v.spareTaskBytes())}
}

func (t modelTxn) addTaskBytes(n int) {
	t.tx.Put(t.keys.taskBytes(), lookup[int64](t.r, t.keys.taskBytes())+int64(n))
}

func (t modelTxn) charge(task *Task, size int) {
	task.Size += size
	t.addTaskBytes(size)
}

// PruneOperations deletes the operations that finished too long ago, and then the
// oldest finished ones until the rest fit. The newest is spared the second rule,
// so that its result can be read however small the budget is.
func (m *ModelState) PruneOperations(ctx context.Context) error {
	ids, err := ReadModel(ctx, m, func(v ModelView) ([]int, error) { return v.OperationIDs(), nil })
	for err == nil && len(ids) > 0 {
		ids, err = change(ctx, m, func(t modelTxn) ([]int, error) {
			t.tx.Reclaims()
			return t.stepPrune(ids), nil
		})
	}
	return errors.Annotate(err, "cannot prune operations")
}

// stepPrune does one transaction's worth, and returns the operations that are left to look at.
func (t modelTxn) stepPrune(ids []int) []int {
	maxAge := t.Config().MaxActionResultsAge()
	for room := batchSize; len(ids) > 0 && room > 0; ids, room = ids[1:], room-1 {
		operation, tasks, err := t.Operation(ids[0])
		if err != nil {
			continue
		}
		tooBig := operation.Pruning || t.spareTaskBytes() < 0 && len(ids) > 1
		if !tooBig && (maxAge == 0 || t.now.Sub(operation.Enqueued) <= maxAge) {
			return nil
		}
		status, _, completed := operation.Progress(tasks)
		if !status.Finished() || !tooBig && t.now.Sub(completed) <= maxAge {
			continue
		}
		// From the last, since a task's parameters may be kept under an earlier one.
		for ; operation.TaskCount > 0; operation.TaskCount-- {
			if room <= 0 {
				operation.Pruning = true
				t.tx.PutBulk(t.keys.operation(operation.ID), operation)
				return ids
			}
			task := tasks[operation.TaskCount-1]
			t.deleteTask(task)
			room -= 1 + task.LogCount/4
		}
		t.tx.DeleteBulk(t.keys.operation(operation.ID))
		t.addTaskBytes(-recordOverhead)
	}
	return ids
}

func (t modelTxn) deleteTask(task Task) {
	t.tx.DeleteBulk(t.keys.task(task.ID))
	t.tx.DeleteBulkPrefix(t.keys.task(task.ID) + "/")
	t.addTaskBytes(-task.Size)
}

// sweepBulk is sweep for the unmirrored key space.
func sweepBulk(tx *store.Tx, prefix string) bool {
	const most = 4 * batchSize
	keys := store.BulkKeys(tx, prefix)
	for _, key := range keys[:min(len(keys), most)] {
		tx.DeleteBulk(key)
	}
	return len(keys) <= most
}
