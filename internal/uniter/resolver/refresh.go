package resolver

import (
	"maps"
	"slices"

	"github.com/grigri-dev/grigri/internal/uniter/hook"
)

// refreshCharm comes before everything else, so that no hook sees half a charm,
// or a model that its charm does not declare. A dying unit changes its charm only
// to get past a failure.
func refreshCharm(local Local, remote Remote) Operation {
	outdated := local.CharmURL != "" && remote.CharmURL != "" &&
		(local.CharmURL != remote.CharmURL || local.Resources != remote.Resources)
	if local.Unpacking || outdated && (!remote.Dying || local.Pending != nil) {
		return Operation{Action: UnpackCharm}
	}
	return Operation{}
}

// unpacked records that the unit has remote's charm. An unfinished hook is
// forgotten: its cause remains, so the new charm gets it after upgrade-charm.
func (l *Local) unpacked(remote Remote) {
	l.Resources, l.Unpacking, l.Pending = remote.Resources, false, nil
	l.UpgradeOwed = l.Installed
}

// afterRefresh runs upgrade-charm and then config-changed, with nothing between.
func afterRefresh(local Local, remote Remote) Operation {
	for _, id := range slices.Sorted(maps.Keys(local.Relations)) {
		// The new charm has dropped this peer endpoint, so it has no hooks for it.
		if _, exists := remote.Relations[id]; !exists && local.Relations[id].Peer && remote.CharmURL != "" {
			return Operation{Action: LeaveRelation, Relation: local.Relations[id].Relation}
		}
	}
	switch {
	case local.UpgradeOwed:
		return run(hook.Hook{Kind: hook.UpgradeCharm})
	case local.ConfigOwed:
		return run(hook.Hook{Kind: hook.ConfigChanged, ConfigHash: remote.ConfigHash})
	}
	return Operation{}
}
