package clientfacades

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/cloudconfig"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

func reserveMachine(ctx context.Context, c *facade.Context, args params.ReserveMachine) (params.ReservedMachine, error) {
	if err := checkConstraints(args.Constraints); err != nil {
		return params.ReservedMachine{}, errors.Annotate(err, "cannot issue user-data")
	}
	secret, nonce := password.Random(), "cloud-init:"+uuid.NewString()
	reserved, err := c.Model.ReserveMachine(ctx, state.ReserveArgs{
		MachineArgs: state.MachineArgs{Base: args.Base, Constraints: args.Constraints},
		Name:        args.Name,
		Reissue:     args.Reissue,
		Machine:     args.Machine,
		Lifetime:    args.Lifetime,
		Password:    secret,
		Nonce:       nonce,
		Connected:   func(id string) bool { return c.Presence.Connected(c.ModelUUID, names.NewMachineTag(id)) },
		Render: func(info agentapi.ProvisioningInfo, base string) (string, error) {
			return renderUserData(info, base, secret, nonce)
		},
	})
	return params.ReservedMachine{
		Machine: reserved.Machine, UserData: reserved.UserData, Expires: reserved.Expires, New: reserved.New, Joined: reserved.Joined,
	}, err
}

func renderUserData(info agentapi.ProvisioningInfo, base, secret, nonce string) (string, error) {
	if len(info.AgentBinaries) == 0 {
		return "", refuse(errors.NotSupported, "no other host can join a controller on the cloud %s\n"+
			"Use one from \"grigri bootstrap manual/USER@HOST\" or \"grigri bootstrap lxd\".", info.ProviderType)
	}
	if name, _, _ := strings.Cut(base, "@"); !slices.Contains([]string{"", "ubuntu", "debian"}, name) {
		return "", refuse(errors.NotSupported, "cannot install an agent on %q: want a release of Ubuntu or Debian", base)
	}
	icfg, err := info.InstanceConfig(secret, nonce)
	if err != nil {
		return "", errors.Trace(err)
	}
	icfg.Series = base
	text, err := cloudconfig.CloudConfig(icfg)
	if len(text) > cloudconfig.MaxUserData {
		return "", refuse(errors.QuotaLimitExceeded, "it would be %d bytes, and the limit is %d, as on EC2\n"+
			"Shorten cloudinit-userdata or authorized-keys in the model's config.", len(text), cloudconfig.MaxUserData)
	}
	return string(text), errors.Trace(err)
}

func retryProvisioning(ctx context.Context, c *facade.Context, args params.RetryProvisioningArgs) (params.ErrorResults, error) {
	if args.All {
		if len(args.Machines) > 0 {
			return params.ErrorResults{}, refuse(errors.NotValid, "cannot retry both all machines and named ones")
		}
		var err error
		if args.Machines, err = state.ReadModel(ctx, c.Model, failedMachines); err != nil {
			return params.ErrorResults{}, errors.Trace(err)
		}
	}
	return errorResults(args.Machines, func(text string) error {
		tag, err := parseTag(names.ParseMachineTag, text)
		if err != nil {
			return err
		}
		return c.Model.RetryProvisioning(ctx, tag.Id())
	}), nil
}

func failedMachines(v state.ModelView) (tags []string, _ error) {
	for _, machine := range v.Machines() {
		if current := v.MachineStatus(machine.ID); current.Instance.Status == status.ProvisioningError && current.Agent.Status == status.Pending {
			tags = append(tags, names.NewMachineTag(machine.ID).String())
		}
	}
	return tags, nil
}
