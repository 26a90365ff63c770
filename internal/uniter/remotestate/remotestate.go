// Package remotestate keeps the latest state of the things outside a unit that
// can cause a hook.
//
// Changes coalesce. However many arrive while a hook runs, the uniter is woken
// once and reads only the result.
package remotestate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
	"github.com/grigri-dev/grigri/worker"
)

// State is the unit's part of the model at one moment. Its maps are shared, and
// must not be changed.
type State struct {
	// Remote lacks what the model does not say: leadership, and which timers are due.
	resolver.Remote
	Snapshot agentapi.UnitSnapshot
}

// Watch keeps latest current until ctx ends or the watch fails. If the unit is
// Dead, or was removed by force, it returns worker.ErrTerminateAgent.
func Watch(ctx context.Context, unit string, watch agentapi.Watch[agentapi.UnitSnapshot], latest *Value[State]) error {
	err := watch.Each(ctx, func(snapshot agentapi.UnitSnapshot) error {
		if snapshot.Life == life.Dead {
			return worker.ErrTerminateAgent
		}
		state, err := convert(unit, snapshot)
		if err == nil {
			latest.Set(state)
		}
		return err
	})
	return TerminateIfGone(err)
}

// TerminateIfGone turns the error of a call about the unit alone into
// worker.ErrTerminateAgent, if it says that the unit is Dead or removed.
func TerminateIfGone(err error) error {
	if errors.Is(err, errors.NotFound) || params.ErrCode(err) == params.CodeDead {
		return worker.ErrTerminateAgent
	}
	return err
}

func convert(unit string, snapshot agentapi.UnitSnapshot) (State, error) {
	// Maps are encoded in key order, so equal values give equal hashes.
	config, err := json.Marshal([]any{snapshot.Config, snapshot.Trust, snapshot.PrivateAddress, snapshot.PublicAddress, snapshot.BoundAddresses})
	if err != nil {
		return State{}, errors.Trace(err)
	}
	hash := sha256.Sum256(config)
	remote := resolver.Remote{
		Unit:                  unit,
		Dying:                 snapshot.Life != life.Alive,
		Paused:                snapshot.Pause.Holds(),
		CharmURL:              snapshot.Charm.URL,
		Resources:             describeResources(snapshot.Resources),
		ConfigHash:            hex.EncodeToString(hash[:]),
		LeaderSettingsVersion: snapshot.LeaderSettingsVersion,
		Relations:             make(map[int]resolver.RemoteRelation, len(snapshot.Relations)),
		Resolved:              snapshot.Resolved,
	}
	for _, r := range snapshot.Relations {
		remote.Relations[r.ID] = resolver.RemoteRelation{
			Relation:           hook.Relation{ID: r.ID, Endpoint: r.Endpoint, RemoteApplication: r.RemoteApplication, Peer: r.Peer},
			Alive:              r.Life == life.Alive,
			Implicit:           r.Implicit,
			Members:            r.Members,
			ApplicationVersion: r.ApplicationVersion,
		}
	}
	return State{Remote: remote, Snapshot: snapshot}, nil
}

func describeResources(resources map[string]agentapi.ResourceRef) string {
	var attached []string
	for name, ref := range resources {
		if ref.SHA256 != "" {
			attached = append(attached, name+"="+ref.SHA256)
		}
	}
	slices.Sort(attached)
	return strings.Join(attached, " ")
}
