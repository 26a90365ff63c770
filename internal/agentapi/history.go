package agentapi

import (
	"context"
	"time"
)

// HistoryPruner is the client of the facade that deletes old statuses.
type HistoryPruner struct{ facade }

// NewHistoryPruner returns a client of the HistoryPruner facade.
func NewHistoryPruner(caller Caller) HistoryPruner {
	return HistoryPruner{facade{caller, "HistoryPruner"}}
}

// HistoryBudget limits a model's past statuses.
type HistoryBudget struct {
	// MaxAge is zero for no limit.
	MaxAge   time.Duration `json:"max-age"`
	MaxBytes int64         `json:"max-bytes"`
}

// Watch follows the model's HistoryBudget.
func (p HistoryPruner) Watch() Watch[HistoryBudget] { return watch[HistoryBudget](p.facade, "Watch") }

// Prune deletes the oldest statuses until the rest are within the budget.
func (p HistoryPruner) Prune(ctx context.Context) error { return p.do(ctx, "Prune", nil) }
