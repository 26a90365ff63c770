package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/names"
)

// modelView is what models and show-model both say of a model.
type modelView struct {
	Name           string               `json:"name"`
	ShortName      string               `json:"short-name"`
	UUID           string               `json:"model-uuid"`
	ModelType      string               `json:"model-type"`
	ControllerUUID string               `json:"controller-uuid"`
	ControllerName string               `json:"controller-name"`
	IsController   bool                 `json:"is-controller"`
	Owner          string               `json:"owner"`
	Cloud          string               `json:"cloud"`
	Region         string               `json:"region,omitempty"`
	ProviderType   string               `json:"type,omitempty"`
	Life           life.Value           `json:"life"`
	Status         modelStatusView      `json:"status"`
	AgentVersion   string               `json:"agent-version"`
	Credential     *modelCredentialView `json:"credential,omitempty"`
}

type modelStatusView struct {
	Current string `json:"current"`
	Message string `json:"message,omitempty"`
	Since   string `json:"since,omitempty"`
}

type modelCredentialView struct {
	Name  string `json:"name"`
	Owner string `json:"owner"`
	Cloud string `json:"cloud"`
}

func (inv *invocation) viewModel(controller string, model params.ModelDescription, exactTime bool) modelView {
	view := modelView{
		Name: qualifiedName(model), ShortName: model.Name, UUID: model.UUID, ModelType: model.Type,
		ControllerUUID: model.ControllerUUID, ControllerName: controller, IsController: model.IsController,
		Owner: strings.TrimPrefix(model.OwnerTag, "user-"), Cloud: strings.TrimPrefix(model.CloudTag, "cloud-"), Region: model.CloudRegion,
		ProviderType: model.ProviderType, Life: model.Life, AgentVersion: model.AgentVersion.String(),
		Status: modelStatusView{Current: model.Status.Status, Message: model.Status.Info},
	}
	if since := model.Status.Since; since != nil && exactTime {
		view.Status.Since = since.UTC().Format(time.RFC3339)
	} else if since != nil {
		view.Status.Since = humanize.RelTime(*since, inv.Clock.Now(), "ago", "from now")
	}
	if tag, err := names.ParseCloudCredentialTag(model.CloudCredentialTag); err == nil {
		view.Credential = &modelCredentialView{Name: tag.Name(), Owner: tag.Owner().Id(), Cloud: tag.Cloud().Id()}
	}
	return view
}

func cloudAndRegion(cloudName, region string) string {
	return strings.TrimSuffix(cloudName+"/"+region, "/")
}

// shortModelName leaves out the owner if that is the user.
func shortModelName(qualified, user string) string { return strings.TrimPrefix(qualified, user+"/") }

func entityCount(model params.ModelSummary, entity string) int {
	for _, count := range model.Counts {
		if count.Entity == entity {
			return count.Count
		}
	}
	return 0
}

// syncModels returns every model that the user can reach, and makes the client's files agree.
func (inv *invocation) syncModels(ctx context.Context, session controllerSession) ([]params.ModelSummary, error) {
	name := session.controller.Name
	before, err := inv.readFiles(ctx)
	if err != nil {
		return nil, err
	}
	models, err := session.Models(ctx)
	if err != nil {
		return nil, err
	}
	// Only those known before the question can be gone: another command may be adding one.
	gone := before.Models(name)
	if err := inv.updateFiles(ctx, func(files *clientstore.Files) error {
		for _, model := range models {
			files.SetModel(name, qualifiedName(model.ModelDescription), model.UUID)
			delete(gone, qualifiedName(model.ModelDescription))
		}
		for uuid := range maps.Values(gone) {
			files.RemoveModel(name, uuid)
		}
		files.SetAgentVersion(name, session.LoginResult().ServerVersion)
		return nil
	}); err != nil {
		// The files are only a cache here, and may well be read-only.
		inv.debugf("%v", err)
	}
	return models, nil
}

func modelsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "models",
		Short: "List a controller's models",
		Example: `  grigri models
  grigri models --all --format json`,
		Args: positional(),
	}
	controllerName, out := controllerFlag(cmd), inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	all := cmd.Flags().Bool("all", false, "For a superuser, list the models that were not granted too")
	user := cmd.Flags().String("user", "", "List the models of another `user`")
	withUUID := cmd.Flags().Bool("uuid", false, "Show each model's UUID")
	exactTime := cmd.Flags().Bool("exact-time", false, "Show times as timestamps")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if *user != "" && !names.IsValidUser(*user) {
			return usageErrorf("%q is not a valid user name", *user)
		}
		return inv.withController(ctx, *controllerName, func(session controllerSession) error {
			if _, err := inv.syncModels(ctx, session); err != nil {
				return err
			}
			request := params.ModelSummariesRequest{UserTag: names.NewUserTag(cmp.Or(*user, session.AuthTag().Id())).String(), All: *all}
			reply, err := ask[params.ModelSummaryResults](ctx, session.Conn, modelManagerAPI, "ListModelSummaries", request)
			if err != nil {
				return err
			}
			files, err := inv.readFiles(ctx)
			if err != nil {
				return err
			}
			list := modelList{controller: session.controller, Models: []listedModel{}}
			list.Current = shortModelName(files.CurrentModel(session.controller.Name), session.controller.Account.User)
			for _, result := range reply.Results {
				if result.Error != nil {
					inv.warnf("%v", result.Error)
				} else if model := result.Result; model != nil {
					list.Models = append(list.Models, listedModel{inv.viewModel(session.controller.Name, model.ModelDescription, *exactTime), model.UserAccess, *model})
				}
			}
			return out.write(list, func() string { return list.table(*withUUID) })
		})
	}
	return cmd
}

type modelList struct {
	controller clientstore.Controller
	Models     []listedModel `json:"models"`
	Current    string        `json:"current-model,omitempty"`
}

type listedModel struct {
	modelView
	Access  string `json:"access"`
	summary params.ModelSummary
}

func (l modelList) table(withUUID bool) string {
	cells := func(name, uuid string, rest ...string) []string {
		if withUUID {
			return slices.Concat([]string{name, uuid}, rest)
		}
		return slices.Concat([]string{name}, rest)
	}
	table := terminal.Table{
		Header: cells("Model", "UUID", "Cloud/Region", "Type", "Status", "Machines", "Cores", "Units", "Access"),
		Right:  []string{"Machines", "Cores", "Units"},
	}
	for _, model := range l.Models {
		name := shortModelName(model.Name, l.controller.Account.User)
		if name == l.Current {
			name += "*"
		}
		count := func(entity string) string { return strconv.Itoa(entityCount(model.summary, entity)) }
		table.Add(cells(name, model.UUID, cloudAndRegion(model.Cloud, model.Region), model.ProviderType, model.Status.Current,
			count("machines"), count("cores"), count("units"), model.Access)...)
	}
	return "Controller: " + terminal.Line(l.controller.Name) + "\n\n" + table.String()
}
