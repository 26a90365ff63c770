package cli

import (
	"context"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/names"
)

type modelDetails struct {
	modelView
	Users    map[string]modelUserView    `json:"users,omitempty"`
	Machines map[string]modelMachineView `json:"machines,omitempty"`
}

type modelUserView struct {
	DisplayName    string `json:"display-name,omitempty"`
	Access         string `json:"access"`
	LastConnection string `json:"last-connection"`
}

type modelMachineView struct {
	Cores uint64 `json:"cores"`
}

func showModelCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-model [MODEL]",
		Short: "Show a model's details",
		Example: `  grigri show-model
  grigri show-model prod:admin/staging --format json`,
		Args: positional("model?"),
	}
	name, out := modelFlag(cmd), inv.addOutput(cmd, formatYAML, formatJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if len(args) > 0 {
			if *name != "" && *name != args[0] {
				return usageErrorf("cannot show both %q and %q", args[0], *name)
			}
			*name = args[0]
		}
		ref, err := inv.existingModel(ctx, *name)
		if err != nil {
			return err
		}
		return inv.withController(ctx, ref.controller.Name, func(session controllerSession) error {
			info, err := session.modelInfo(ctx, ref.uuid)
			if err != nil {
				return err
			}
			return out.write(map[string]modelDetails{info.Name: inv.detailModel(session, info)}, nil)
		})
	}
	return cmd
}

func (s controllerSession) modelInfo(ctx context.Context, uuid string) (params.ModelInfo, error) {
	result, err := askAbout[params.ModelInfoResult](ctx, s.Conn, modelManagerAPI, "ModelInfo", names.NewModelTag(uuid))
	switch {
	case err != nil:
		return params.ModelInfo{}, err
	case result.Error != nil:
		return params.ModelInfo{}, result.Error
	case result.Result == nil:
		return params.ModelInfo{}, errors.New("cannot use the controller's answer: it describes no model")
	}
	return *result.Result, nil
}

func (inv *invocation) detailModel(session controllerSession, info params.ModelInfo) modelDetails {
	details := modelDetails{
		modelView: inv.viewModel(session.controller.Name, info.ModelDescription, false),
		Users:     map[string]modelUserView{},
		Machines:  map[string]modelMachineView{},
	}
	for _, user := range info.Users {
		last := "never connected"
		if user.LastConnection != nil {
			last = humanize.RelTime(*user.LastConnection, inv.Clock.Now(), "ago", "from now")
		}
		details.Users[user.UserName] = modelUserView{DisplayName: user.DisplayName, Access: user.Access, LastConnection: last}
	}
	for _, machine := range info.Machines {
		var view modelMachineView
		if machine.Hardware != nil && machine.Hardware.Cores != nil {
			view.Cores = *machine.Hardware.Cores
		}
		details.Machines[machine.ID] = view
	}
	return details
}
