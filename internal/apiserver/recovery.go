package apiserver

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

// standing is what a controller knows of its own member of the store.
type standing struct {
	Quorum   bool   `json:"quorum"`
	Progress uint64 `json:"progress"`
}

// recoveryRoute says which controller should carry on alone, and on a POST to
// that one makes it do so. With no quorum, the caller is checked against this
// controller's own copy of the records.
func (s *Server) recoveryRoute() http.Handler {
	question := facade.NewQuestion(s.registry, "standing", func(_ context.Context, c *facade.Context, _ struct{}) (standing, error) {
		return standing{Quorum: c.State.Quorum() == nil, Progress: c.State.Progress()}, nil
	})
	serve := s.authenticated(facade.Superuser, func(c *facade.Context, w http.ResponseWriter, r *http.Request) error {
		standings := map[string]standing{}
		for answer := range question.AskAll(r.Context(), c, struct{}{}) {
			if answer.Err == nil {
				standings[answer.Controller] = answer.Value
			}
		}
		plan, err := state.Read(r.Context(), c.State, func(v state.View) (params.RecoveryPlan, error) { return planRecovery(v, standings) })
		if err != nil {
			return err
		}
		if r.Method == http.MethodPost {
			if plan.Survivor != c.Peers.Self() {
				return errors.NewBadRequest(nil, fmt.Sprintf("machine %s has later records than machine %s\nRun the command again.", plan.Survivor, c.Peers.Self()))
			}
			c.Logger.Warningf("%s has asked this controller to carry on without machines %q", c.Caller.Tag.Id(), plan.Dropped)
			defer s.secede()
		}
		data, err := json.Marshal(plan)
		if err != nil {
			return errors.Trace(err)
		}
		// The reply must be whole before the server stops. A peer that has gone cannot be told so.
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", fmt.Sprint(len(data)))
		_, _ = w.Write(data)
		_ = http.NewResponseController(w).Flush()
		return nil
	})
	return withoutQuorum(serve)
}

// planRecovery picks, of the voters that answered, the one with the latest records.
func planRecovery(v state.View, standings map[string]standing) (plan params.RecoveryPlan, _ error) {
	controller, err := v.Controller()
	if err != nil {
		return plan, err
	}
	machines := v.ControllerMachines()
	voters := slices.DeleteFunc(slices.Clone(machines), func(m state.Machine) bool { return !m.HasVote() })
	answering := 0
	for _, machine := range voters {
		own, answered := standings[machine.ID]
		if own.Quorum {
			return plan, errors.NewBadRequest(nil, fmt.Sprintf("machine %s has quorum, so there is nothing to recover\n"+
				"Remove a controller that is lost with \"grigri remove-machine -m controller ID --force\".", machine.ID))
		} else if !answered {
			continue
		}
		if answering++; answering == 1 || own.Progress > standings[plan.Survivor].Progress {
			plan.Survivor, plan.Addresses = machine.ID, machine.APIAddresses(controller.APIPort)
		}
	}
	switch {
	case answering == 0:
		return plan, errors.NewBadRequest(nil, "no controller with a vote answers\nStart one, or restore a backup.")
	case answering > len(voters)/2:
		return plan, errors.NewBadRequest(nil, fmt.Sprintf("%d of the %d controllers answer, which is enough for quorum\n"+
			"Give them a few seconds. If that is not enough, check that they reach each other on port %d.", answering, len(voters), controller.StatePort))
	}
	for _, machine := range machines {
		if machine.ID != plan.Survivor {
			plan.Dropped = append(plan.Dropped, machine.ID)
		}
	}
	return plan, nil
}
