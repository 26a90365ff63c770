package agentapi

import (
	"context"
	"time"

	"github.com/juju/errors"
)

// The bounds on what a charm may store with state-set.
const (
	maxStateKey   = 256
	maxStateValue = 64 << 10
	maxState      = 2 << 20
)

// CharmState is what a unit's charm has stored with the controller.
type CharmState map[string]string

// StateChanges maps a key to its new value, or to nil if it is deleted.
type StateChanges map[string]*string

// With returns a new CharmState that has the changes.
func (s CharmState) With(changes StateChanges) CharmState {
	result := make(CharmState, len(s)+len(changes))
	for key, value := range s {
		if _, changed := changes[key]; !changed {
			result[key] = value
		}
	}
	for key, value := range changes {
		if value != nil {
			result[key] = *value
		}
	}
	return result
}

// Size is how many bytes the keys and values have.
func (s CharmState) Size() (size int) {
	for key, value := range s {
		size += len(key) + len(value)
	}
	return size
}

// CheckSize returns an errors.QuotaLimitExceeded that names a limit which s is over.
func (s CharmState) CheckSize() error {
	for key, value := range s {
		switch {
		case len(key) > maxStateKey:
			return errors.QuotaLimitExceededf("the key %.32q... is over the limit of %d bytes", key, maxStateKey)
		case len(value) > maxStateValue:
			return errors.QuotaLimitExceededf("the value of %q is over the limit of %d KiB", key, maxStateValue>>10)
		}
	}
	if s.Size() > maxState {
		return errors.QuotaLimitExceededf("a unit's state may hold at most %d MiB", maxState>>20)
	}
	return nil
}

// CharmState reads what the unit's charm has stored.
func (u Uniter) CharmState(ctx context.Context) (CharmState, error) {
	return ask[CharmState](ctx, u.facade, "CharmState", nil)
}

// GoalState is the units and relations that the model is to have, started or not.
type GoalState struct {
	Units Goals `json:"units"`
	// Relations has the applications and units at the far end of each endpoint.
	Relations map[string]Goals `json:"relations"`
}

// Goals is keyed by the name of a unit or an application.
type Goals map[string]Goal

// Goal is a unit's workload status or "dying", or a relation's status.
type Goal struct {
	Status string    `json:"status"`
	Since  time.Time `json:"since"`
}

// GoalState reads the goal state as this unit sees it.
func (u Uniter) GoalState(ctx context.Context) (GoalState, error) {
	return ask[GoalState](ctx, u.facade, "GoalState", nil)
}

// CloudSpec is how to reach the model's cloud. Its keys are those of credential-get.
type CloudSpec struct {
	Type              string          `json:"type" yaml:"type"`
	Name              string          `json:"name" yaml:"name"`
	Region            string          `json:"region,omitempty" yaml:"region,omitempty"`
	Endpoint          string          `json:"endpoint,omitempty" yaml:"endpoint,omitempty"`
	Credential        CloudCredential `json:"credential" yaml:"credential"`
	IsControllerCloud bool            `json:"is-controller-cloud" yaml:"is-controller-cloud"`
}

// CloudCredential is the model's login to its cloud.
type CloudCredential struct {
	AuthType   string            `json:"auth-type" yaml:"auth-type"`
	Attributes map[string]string `json:"attrs,omitempty" yaml:"attrs,omitempty"`
}

// CloudSpec is for the units of trusted applications only.
func (u Uniter) CloudSpec(ctx context.Context) (CloudSpec, error) {
	return ask[CloudSpec](ctx, u.facade, "CloudSpec", nil)
}
