package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/status"
)

type controllerView struct {
	Details      controllerDetails                `json:"details"`
	Machines     map[string]controllerMachineView `json:"controller-machines,omitempty"`
	Models       map[string]controllerModelView   `json:"models,omitempty"`
	CurrentModel string                           `json:"current-model,omitempty"`
	Account      controllerAccountView            `json:"account,omitzero"`
	Errors       []string                         `json:"errors,omitempty"`
}

type controllerDetails struct {
	UUID                   string   `json:"uuid"`
	ControllerUUID         string   `json:"controller-uuid"`
	APIEndpoints           []string `json:"api-endpoints"`
	Cloud                  string   `json:"cloud"`
	Region                 string   `json:"region,omitempty"`
	AgentVersion           string   `json:"agent-version,omitempty"`
	ControllerModelVersion string   `json:"controller-model-version,omitempty"`
	CAFingerprint          string   `json:"ca-fingerprint,omitempty"`
	CACert                 string   `json:"ca-cert"`
}

type controllerMachineView struct {
	InstanceID string `json:"instance-id"`
	// HAStatus and Primary are left out for a controller of one machine.
	HAStatus string `json:"ha-status,omitempty"`
	Primary  bool   `json:"ha-primary,omitempty"`
}

type controllerModelView struct {
	UUID         string `json:"uuid"`
	ModelUUID    string `json:"model-uuid"`
	MachineCount int    `json:"machine-count,omitempty"`
	CoreCount    int    `json:"core-count,omitempty"`
	UnitCount    int    `json:"unit-count,omitempty"`
}

type controllerAccountView struct {
	User     string `json:"user"`
	Access   string `json:"access,omitempty"`
	Password string `json:"password,omitempty"`
}

func showControllerCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-controller [CONTROLLER...]",
		Short: "Show a controller's details",
		Long: `Show a controller's details.

For one that does not answer, they are what this client knows, with the cause under "errors".`,
		Example: `  grigri show-controller
  grigri show-controller prod --format json`,
		Args: positional("controller*"),
	}
	out := inv.addOutput(cmd, formatYAML, formatJSON)
	showPassword := cmd.Flags().Bool("show-password", false, "Show your password for the controller")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if len(args) == 0 {
			args = []string{""}
		}
		views := map[string]*controllerView{}
		for _, name := range args {
			files, err := inv.readFiles(ctx)
			if err != nil {
				return err
			}
			c, err := inv.chooseController(files, name)
			if err != nil {
				return err
			}
			view := &controllerView{
				Details: controllerDetails{
					UUID: c.UUID, ControllerUUID: c.UUID, APIEndpoints: append([]string{}, c.APIAddresses...), Cloud: c.Cloud.Name, Region: c.Cloud.Region,
					AgentVersion: c.AgentVersion, CAFingerprint: caFingerprint(c.CACert), CACert: c.CACert,
				},
				CurrentModel: files.CurrentModel(c.Name),
				Account:      controllerAccountView{User: c.Account.User, Access: c.Account.Access},
			}
			if *showPassword {
				view.Account.Password = c.Account.Password
			}
			if err := inv.withController(ctx, c.Name, func(session controllerSession) error { return inv.askController(ctx, session, view) }); ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				view.Errors = []string{err.Error()}
			}
			views[c.Name] = view
		}
		return out.write(views, nil)
	}
	return cmd
}

// askController adds to a view what only the controller knows.
func (inv *invocation) askController(ctx context.Context, session controllerSession, view *controllerView) error {
	login := session.LoginResult()
	view.Details.AgentVersion = login.ServerVersion
	if login.UserInfo != nil {
		view.Account.Access = login.UserInfo.ControllerAccess
	}
	models, err := inv.syncModels(ctx, session)
	view.Models = map[string]controllerModelView{}
	for _, model := range models {
		view.Models[shortModelName(qualifiedName(model.ModelDescription), view.Account.User)] = controllerModelView{
			UUID: model.UUID, ModelUUID: model.UUID,
			MachineCount: entityCount(model, "machines"), CoreCount: entityCount(model, "cores"), UnitCount: entityCount(model, "units"),
		}
		if model.IsController {
			var info params.ModelInfo
			info, err = session.modelInfo(ctx, model.UUID)
			view.Details.ControllerModelVersion, view.Machines = model.AgentVersion.String(), controllerMachines(info)
		}
	}
	return err
}

func controllerMachines(info params.ModelInfo) map[string]controllerMachineView {
	machines := map[string]controllerMachineView{}
	controllers := slices.DeleteFunc(info.Machines, func(m params.ModelMachineInfo) bool { return !m.Controller && !m.HasVote })
	for _, machine := range controllers {
		view := controllerMachineView{InstanceID: cmp.Or(machine.InstanceID, "(unprovisioned)")}
		if len(controllers) > 1 {
			view.HAStatus, view.Primary = haStatus(machine), machine.Primary
		}
		machines[machine.ID] = view
	}
	return machines
}

func haStatus(machine params.ModelMachineInfo) string {
	switch {
	case machine.Status == string(status.Down):
		return "down, lost connection"
	case !machine.HasVote:
		return "ha-pending"
	}
	return "ha-enabled"
}

// caFingerprint is what "openssl x509 -fingerprint -sha256" prints, or "" if there is no certificate.
func caFingerprint(certPEM string) string {
	block, _ := pem.Decode([]byte(certPEM))
	if block == nil {
		return ""
	}
	return strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(block.Bytes)), " ", ":")
}
