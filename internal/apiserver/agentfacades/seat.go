package agentfacades

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerSeat(r *facade.Registry) {
	f := r.Facade("Seat", facade.OnModel, agentapi.Version)
	facade.Watch(f, "Watch", facade.Machine, seatSnapshot)
	facade.Query(f, "ServingInfo", facade.Machine, func(ctx context.Context, c *facade.Context) (agentapi.ServingInfo, error) {
		return state.ReadModel(ctx, c.Model, func(v state.ModelView) (agentapi.ServingInfo, error) {
			machine, err := v.Machine(c.Caller.Tag.Id())
			if err != nil || !machine.WantsVote() || machine.Seat.Stage != state.Learning {
				return agentapi.ServingInfo{}, errors.NewForbidden(nil, "cannot give the controller's keys to a machine that is not joining it")
			}
			controller, err := v.Controller()
			info := agentapi.ServingInfo{ControllerKeys: c.Keys, APIPort: controller.APIPort, StatePort: controller.StatePort}
			for _, address := range machine.Addresses() {
				info.Hosts = append(info.Hosts, address.Value)
			}
			return info, err
		})
	})
}

func seatSnapshot(c *facade.Context, v state.View) (seat agentapi.SeatSnapshot, _ error) {
	controller, err := v.Controller()
	if err != nil || controller.ModelUUID != c.ModelUUID {
		return seat, errors.Trace(err)
	}
	var voters []string
	learning := false
	for _, machine := range v.ControllerMachines() {
		if machine.ID == c.Caller.Tag.Id() {
			seat.Controller, learning = true, machine.Seat.Stage == state.Learning && machine.WantsVote()
			if machine.Seat.Host != "" {
				seat.Address = machine.SeatAddress(controller.StatePort)
			}
		} else if machine.HasVote() {
			voters = append(voters, machine.SeatAddress(controller.StatePort))
		}
	}
	if learning {
		seat.Join = voters
	}
	return seat, nil
}
