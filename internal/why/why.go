// Package why follows whatever is unsettled in a model to its root causes.
//
// Explain is a pure function of a Snapshot, and takes time in proportion to its
// size. Each rule, in a file of its own, notes root causes and what waits for
// what; it never follows a chain itself. Whatever is unsettled and leads to no
// cause becomes a cause of its own, so nothing waits in silence.
package why

import (
	"cmp"
	"slices"

	"github.com/grigri-dev/grigri/api/params"
)

// maxCauses bounds an explanation, and so the work of tracing its chains.
const maxCauses = 50

// rules run in this order, which is also that of causes of equal urgency.
func rules() []func(*findings) {
	return []func(*findings){
		migrating,
		failedMigration,
		removals,
		fullDisks,
		failingWorkers,
		trials,
		absentAgents,
		upgrades,
		pendingMachines,
		seats,
		pendingUnits,
		failedHooks,
		runningHooks,
		pausedUnits,
		handovers,
		runningTasks,
		machineLock,
		storage,
		rollingRefreshes,
		minimums,
		workloads,
		skewedClocks,
		strays,
		leftovers,
		busyAgents,
	}
}

// Explain says why the subjects, or with none anything in the model, are
// unsettled. params.WhyArgs says how subjects are named.
func Explain(snapshot Snapshot, subjects ...string) params.Explanation {
	f := newFindings(snapshot)
	for _, rule := range rules() {
		rule(f)
	}
	f.explainTheRest()

	asked := f.choose(subjects)
	groups := f.group(asked)
	slices.SortStableFunc(groups, func(a, b []cause) int { return cmp.Compare(a[0].rank(), b[0].rank()) })
	explanation := params.Explanation{Time: snapshot.Now, Causes: []params.Cause{}, Missing: asked.missing}
	for _, group := range groups[:min(len(groups), maxCauses)] {
		explanation.Causes = append(explanation.Causes, f.trace(group, asked))
	}
	explanation.Omitted = len(groups) - len(explanation.Causes)
	return explanation
}
