package state

import (
	"context"
	"maps"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/status"
)

// PauseHooks keeps the units from starting any hook. One that is paused already keeps its first pause.
func (m *ModelState) PauseHooks(ctx context.Context, user string, units ...string) error {
	err := m.update(ctx, func(t modelTxn) error { return t.setPause(units, agentapi.Pause{By: user, Since: t.now}) })
	return errors.Annotate(err, "cannot pause hooks")
}

// ResumeHooks lifts the pause of each of the units that has one.
func (m *ModelState) ResumeHooks(ctx context.Context, units ...string) error {
	// It is a way out of a stuck removal, so a full store must accept it.
	err := m.remove(ctx, func(t modelTxn) error { return t.setPause(units, agentapi.Pause{}) })
	return errors.Annotate(err, "cannot resume hooks")
}

func (t modelTxn) setPause(units []string, pause agentapi.Pause) error {
	if len(units) > 4*batchSize {
		return refuse(errors.QuotaLimitExceeded, "one request may name at most %d units", 4*batchSize)
	}
	for _, name := range units {
		unit, err := t.liveUnit(name)
		if err != nil {
			return err
		}
		if unit.Pause.Holds() != pause.Holds() {
			unit.Pause = pause
			t.tx.Put(t.keys.unit(name), unit)
		}
	}
	return nil
}

// showPause adds a unit's pause to the status that operators see, whether or not its agent has heard of it.
func (u *UnitOverview) showPause() {
	if !u.Pause.Holds() {
		return
	}
	// Only the agent can say that no hook is running or about to.
	heeded := u.Agent.Data[status.KeyPaused] == u.Pause.Token() || u.Workload.Data[status.KeyPaused] == u.Pause.Token()
	data := map[string]string{status.KeyPausedBy: u.Pause.By, status.KeyPausedSince: u.Pause.Since.Format(time.RFC3339)}
	maps.Copy(data, u.Agent.Data)
	if delete(data, status.KeyPaused); heeded {
		data[status.KeyPaused] = "true"
	}
	if u.Agent.Data = data; u.Agent.Status == status.Idle || u.Agent.Message == "" {
		u.Agent.Message = u.Pause.String()
	}
}
