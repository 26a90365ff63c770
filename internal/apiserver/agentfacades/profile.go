package agentfacades

import (
	"context"
	"slices"
	"strings"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func (ch charge) registerProfiles(f *facade.Facade) {
	facade.Method(f, "Profile", ch.who, func(ctx context.Context, c *facade.Context, args agentapi.MachineArgs) (agentapi.MachineProfile, error) {
		if err := ch.check(c, args.Machine); err != nil {
			return agentapi.MachineProfile{}, err
		}
		return state.ReadModel(ctx, c.Model, func(v state.ModelView) (agentapi.MachineProfile, error) {
			machine, err := v.Machine(args.Machine)
			if err != nil {
				return agentapi.MachineProfile{}, err
			}
			return v.Profile(machine), nil
		})
	})
	facade.Action(f, "SetProfiled", ch.who, func(ctx context.Context, c *facade.Context, args agentapi.ProfiledArgs) error {
		if err := ch.check(c, args.Machine); err != nil {
			return err
		}
		return ch.model(c).SetProfiled(ctx, args.Machine, args.Charms)
	})
}

// profileTask reports whether a provisioned machine's profiles are out of date.
func profileTask(v state.ModelView, machine state.Machine) (agentapi.MachineTask, bool) {
	wanted := v.Profile(machine).Charms
	change := strings.Join(machine.Profiled, ",") + " to " + strings.Join(wanted, ",")
	return agentapi.MachineTask{InstanceID: machine.Instance.ID, Reprofile: change}, !slices.Equal(wanted, machine.Profiled)
}
