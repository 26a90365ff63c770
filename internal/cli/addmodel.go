package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/clouddef"
	"github.com/grigri-dev/grigri/names"
)

func addModelCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-model NAME [CLOUD[/REGION]]",
		Short: "Add a model and select it",
		Example: `  grigri add-model staging
  grigri add-model ci --no-switch --config automatically-retry-hooks=false`,
		Args: positional("model name", "cloud?"),
	}
	controllerName := controllerFlag(cmd)
	configs := cmd.Flags().StringArray("config", nil, "A `setting` as KEY=VALUE, or a YAML file of them")
	noSwitch := cmd.Flags().Bool("no-switch", false, "Leave the current model selected")
	owner := cmd.Flags().String("owner", "", "The `user` who owns the model, if not you")
	credential := cmd.Flags().String("credential", "", "The `name` of a credential of yours, for the model's trusted charms")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		request, err := newModelArgs(args[0], *owner)
		if err != nil {
			return err
		}
		values, err := inv.readModelConfig(*configs)
		if err != nil {
			return err
		}
		clientKey, err := inv.authorizeClient(values)
		if err != nil {
			return err
		}
		for key, value := range values {
			request.Config[key] = value
		}
		controller, err := inv.controller(ctx, *controllerName)
		if err != nil {
			return err
		}
		conn, err := inv.dial(ctx, controller, "")
		if err != nil {
			return err
		}
		defer conn.Close()
		if request.OwnerTag == "" {
			request.OwnerTag = conn.AuthTag().String()
		}
		if err := inv.placeModel(ctx, controllerSession{conn, controller}, &request, cmp.Or(args[1:]...), *credential); err != nil {
			return errors.Annotatef(err, "cannot add model %q", request.Name)
		}
		model, err := conn.CreateModel(ctx, request)
		if err != nil {
			return err
		}
		name := qualifiedName(model.ModelDescription)
		where := cloudAndRegion(strings.TrimPrefix(model.CloudTag, "cloud-"), model.CloudRegion)
		inv.infof("Added '%s' model on %s for user '%s'", model.Name, where, strings.TrimPrefix(model.OwnerTag, "user-"))
		defer inv.checkClientKey(clientKey)
		return inv.updateFiles(ctx, func(files *clientstore.Files) error {
			files.KeepSSHKey(clientKey)
			files.SetModel(controller.Name, name, model.UUID)
			if *noSwitch {
				return nil
			}
			files.SetCurrentModel(controller.Name, name)
			if !files.OfferCurrentController(controller.Name) {
				inv.explainSelectionKept(files.CurrentController(), controller.Name)
			}
			return nil
		})
	}
	return cmd
}

func newModelArgs(name, owner string) (params.ModelCreateArgs, error) {
	request := params.ModelCreateArgs{Name: name, Config: map[string]any{}}
	if !names.IsValidModelName(request.Name) {
		return request, usageErrorf("%q is not a valid name: model names may only contain lowercase letters, digits and hyphens", request.Name)
	}
	if owner != "" {
		if !names.IsValidUser(owner) {
			return request, usageErrorf("%q is not a valid user name", owner)
		}
		request.OwnerTag = names.NewUserTag(owner).String()
	}
	return request, nil
}

// placeModel gives a request its cloud, region and credential. The credential is
// the controller's of that name, or else this client's, which is then uploaded.
func (inv *invocation) placeModel(ctx context.Context, session controllerSession, request *params.ModelCreateArgs, place, credential string) error {
	if place == "" && credential == "" {
		return nil
	}
	clouds, err := session.clouds(ctx)
	if err != nil {
		return err
	}
	cloudName, region, err := findPlace(clouds, place)
	if err != nil {
		return err
	}
	request.CloudTag, request.CloudRegion = names.NewCloudTag(cloudName).String(), region
	if credential == "" {
		return nil
	}
	tag, err := clouddef.CredentialTag(cloudName, session.AuthTag().Id(), credential)
	if err != nil {
		return err
	}
	request.CloudCredentialTag = tag.String()
	held, err := session.credentials(ctx, false)
	if _, ok := held[cloudName].ByName[credential]; ok || err != nil {
		return err
	}
	store, err := clientstore.Locate(inv.Getenv)
	if err != nil {
		return err
	}
	content, err := clientCredential(store, cloudName, credential)
	if err == nil {
		_, err = session.saveCredential(ctx, cloudName, credential, *content)
	}
	return err
}
