package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/bootstrap"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/clouddef"
	"github.com/grigri-dev/grigri/internal/controllerconfig"
	"github.com/grigri-dev/grigri/names"
)

// useAddedCloud fills in a request for a cloud that was added to the client, if it names one.
func useAddedCloud(store clientstore.Store, request *bootstrap.Args) error {
	name, region, qualified := strings.Cut(request.CloudName, "/")
	if _, builtIn := clouddef.BuiltIn()[name]; builtIn || name == cloud.Manual && qualified {
		return nil
	}
	clouds, err := store.Clouds()
	definition, added := clouds[name]
	if err != nil || !added {
		return err
	}
	credentials, err := store.Credentials()
	if err != nil {
		return err
	}
	resolved, err := clouddef.Resolve(name, definition, cmp.Or(region, credentials[name].DefaultRegion))
	if err != nil {
		return err
	}
	request.Added = &resolved
	for _, layer := range []map[string]any{definition.RegionConfig[resolved.Region], definition.Config} {
		for key, value := range layer {
			if _, given := request.ModelDefaults[key]; !given {
				data, _ := json.Marshal(value) // It came from YAML, as JSON would hold it.
				request.ModelDefaults[key] = plainValue(data)
			}
		}
	}
	return nil
}

// bootstrapExtras is what a new controller is given through its API, once that answers.
type bootstrapExtras struct {
	credentialName, metadataSource *string
	poolSettings                   *[]string

	credential *params.CloudCredential
	pool       *params.StoragePool
	config     map[string]any
}

func addBootstrapExtras(cmd *cobra.Command) *bootstrapExtras {
	extras := &bootstrapExtras{
		credentialName: cmd.Flags().String("credential", "", "The `name` of a credential of this client's, for the first models' trusted charms"),
		poolSettings:   cmd.Flags().StringArray("storage-pool", nil, "A `setting` of a pool for the first models, as KEY=VALUE; name and type are needed"),
		metadataSource: cmd.Flags().String("metadata-source", "", ""),
	}
	cmd.Flags().Lookup("metadata-source").Hidden = true
	return extras
}

// readExtras checks what it can before anything is made, and takes the controller's own keys out of the request.
func (inv *invocation) readExtras(x *bootstrapExtras, store clientstore.Store, request *bootstrap.Args) (err error) {
	cloudName, _, _ := strings.Cut(request.CloudName, "/")
	if x.credential, err = clientCredential(store, cloudName, *x.credentialName); err != nil {
		return err
	}
	if x.pool, err = parseBootstrapPool(*x.poolSettings); err != nil {
		return err
	}
	if source := *x.metadataSource; source != "" {
		if _, err := os.Stat(inv.expandHome(source)); err != nil {
			return errors.Annotate(err, "cannot use --metadata-source")
		}
		inv.warnf("--metadata-source is not read: the agents are those beside this client\nFor an image with no internet, pass --model-default lxd-image=ALIAS.")
	}
	x.config = map[string]any{}
	for _, key := range controllerconfig.Keys() {
		if value, ok := request.Config[key]; ok {
			x.config[key] = value
			delete(request.Config, key)
		}
	}
	_, err = controllerconfig.Config{}.Apply(x.config)
	return err
}

func parseBootstrapPool(pairs []string) (*params.StoragePool, error) {
	attrs, err := poolAttrs(pairs)
	if err != nil || len(pairs) == 0 {
		return nil, err
	}
	name, _ := attrs["name"].(string)
	provider, _ := attrs["type"].(string)
	if name == "" || provider == "" {
		return nil, usageErrorf("cannot use --storage-pool without both name=NAME and type=PROVIDER")
	}
	delete(attrs, "name")
	delete(attrs, "type")
	return &params.StoragePool{Name: name, Provider: provider, Attrs: attrs}, nil
}

func (x *bootstrapExtras) giveTo(ctx context.Context, result bootstrap.Result) error {
	if x.credential == nil && x.pool == nil && len(x.config) == 0 {
		return nil
	}
	conn, err := api.Open(ctx, api.Info{Addrs: result.APIAddresses, CACert: result.CACert, Tag: names.NewUserTag(adminUser), Password: result.AdminPassword}, api.DialOpts{})
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := tell(ctx, conn, controllerAPI, "ConfigSet", params.ControllerConfigSet{Config: x.config}); err != nil {
		return err
	}
	for _, uuid := range []string{result.ControllerModelUUID, result.HostedModelUUID} {
		if err := x.giveCredential(ctx, controllerSession{Conn: conn}, result.Cloud.Name, uuid); err != nil {
			return err
		}
		if err := x.givePool(ctx, conn, uuid); err != nil {
			return err
		}
	}
	return nil
}

func (x *bootstrapExtras) giveCredential(ctx context.Context, session controllerSession, cloudName, modelUUID string) error {
	if x.credential == nil {
		return nil
	}
	tag, err := session.saveCredential(ctx, cloudName, *x.credentialName, *x.credential)
	if err != nil {
		return err
	}
	return tell(ctx, session.Conn, modelManagerAPI, "ChangeModelCredential", params.ChangeModelCredentialsParams{
		Models: []params.ChangeModelCredentialParams{{ModelTag: names.NewModelTag(modelUUID).String(), CloudCredentialTag: tag.String()}},
	})
}

func (x *bootstrapExtras) givePool(ctx context.Context, conn *api.Conn, modelUUID string) error {
	if x.pool == nil {
		return nil
	}
	model, err := conn.OpenModel(ctx, modelUUID)
	if err != nil {
		return err
	}
	defer model.Close()
	return model.CreateStoragePool(ctx, *x.pool)
}
