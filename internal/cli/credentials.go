package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/clouddef"
	"github.com/grigri-dev/grigri/names"
)

func (s controllerSession) credentials(ctx context.Context, withSecrets bool) (map[string]clouddef.Credentials, error) {
	reply, err := ask[params.CredentialContentResults](ctx, s.Conn, cloudAPI, "CredentialContents", params.CloudCredentialArgs{IncludeSecrets: withSecrets})
	byCloud := map[string]clouddef.Credentials{}
	for _, result := range reply.Results {
		if result.Error != nil {
			return nil, result.Error
		} else if result.Result == nil {
			continue
		}
		content := result.Result.Content
		if byCloud[content.Cloud].ByName == nil {
			byCloud[content.Cloud] = clouddef.Credentials{ByName: map[string]params.CloudCredential{}}
		}
		byCloud[content.Cloud].ByName[content.Name] = content.CloudCredential
	}
	return byCloud, err
}

func (s controllerSession) saveCredential(ctx context.Context, cloudName, name string, content params.CloudCredential) (names.CloudCredentialTag, error) {
	tag, err := clouddef.CredentialTag(cloudName, s.AuthTag().Id(), name)
	if err != nil {
		return tag, err
	}
	return tag, tell(ctx, s.Conn, cloudAPI, "UpdateCredentialsCheckModels",
		params.UpdateCredentialArgs{Credentials: []params.TaggedCredential{{Tag: tag.String(), Credential: content}}})
}

// clientCredential returns a credential that a flag names, or nil if it names none.
func clientCredential(store clientstore.Store, cloudName, name string) (*params.CloudCredential, error) {
	if name == "" {
		return nil, nil
	}
	stored, err := store.Credentials()
	if err != nil {
		return nil, err
	}
	content, ok := stored[cloudName].ByName[name]
	if !ok {
		return nil, errors.NewNotFound(nil, fmt.Sprintf(
			"credential %q for cloud %q not found\nAdd it with \"grigri add-credential\", or leave out --credential: Grigri's clouds need none.", name, cloudName))
	}
	return &content, nil
}

func addCredentialCommand(inv *invocation) *cobra.Command {
	return inv.saveCredentials(false, &cobra.Command{
		Use:   "add-credential CLOUD",
		Short: "Store a cloud's credentials on this client or on a controller",
		Long: `Store a cloud's credentials on this client or on a controller.

The file has the form of Juju's credentials.yaml. Grigri's own clouds need none:
a model's credential is for its trusted charms, which read it with credential-get.`,
		Example: `  grigri add-credential rack --client --file credentials.yaml`,
	})
}

func updateCredentialCommand(inv *invocation) *cobra.Command {
	return inv.saveCredentials(true, &cobra.Command{
		Use:     "update-credential CLOUD",
		Short:   "Replace a cloud's credentials on this client or on a controller",
		Example: `  grigri update-credential rack --controller prod --file credentials.yaml`,
	})
}

func (inv *invocation) saveCredentials(replacing bool, cmd *cobra.Command) *cobra.Command {
	cmd.Args = positional("cloud")
	scope, file := inv.addCloudScope(cmd), cloudFileFlag(cmd)
	region := cmd.Flags().String("region", "", "The `region` that bootstrap uses on this cloud unless told otherwise")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, cloudName := cmd.Context(), args[0]
		if err := clouddef.CheckName(cloudName); err != nil {
			return usageError(err)
		} else if *file == "" {
			return usageErrorf("no file specified: pass --file")
		}
		store, err := clientstore.Locate(inv.Getenv)
		if err != nil {
			return err
		}
		added, err := inv.readCredentials(*file, cloudName)
		added.DefaultRegion = cmp.Or(*region, added.DefaultRegion)
		if err == nil && scope.onClient() {
			err = checkClientCredentials(store, cloudName, added, replacing)
		}
		if err != nil {
			return errors.Annotatef(err, "cannot save credentials for cloud %q", cloudName)
		}
		listed := terminal.SortedKeys(added.ByName)
		return scope.change(ctx, fmt.Sprintf("Saved %s for cloud %q", strings.Join(listed, ", "), cloudName), func(session controllerSession) error {
			stored, err := session.credentials(ctx, true)
			if err == nil && !replacing {
				err = checkNoneReplaced(stored[cloudName], added)
			}
			for _, name := range listed {
				if err == nil {
					_, err = session.saveCredential(ctx, cloudName, name, added.ByName[name])
				}
			}
			return err
		}, func() error { return store.SetCredentials(ctx, cloudName, added) })
	}
	return cmd
}

func (inv *invocation) readCredentials(path, cloudName string) (clouddef.Credentials, error) {
	entry, err := inv.readCloudEntry(path, "credentials", cloudName)
	if err != nil {
		return clouddef.Credentials{}, err
	}
	parsed, err := clouddef.ParseCredentials(entry)
	if err == nil && len(parsed.ByName) == 0 {
		err = entry.Errorf("there are no credentials")
	}
	for name := range parsed.ByName {
		if err == nil {
			_, err = clouddef.CredentialTag(cloudName, adminUser, name)
		}
	}
	return parsed, err
}

// checkClientCredentials accepts any for a cloud that the client has no definition of, such as one of Juju's public ones.
func checkClientCredentials(store clientstore.Store, cloudName string, added clouddef.Credentials, replacing bool) error {
	clouds, err := clientClouds(store)
	if err != nil {
		return err
	}
	if definition, known := clouds[cloudName]; known {
		if _, err := clouddef.Region(cloudName, definition, added.DefaultRegion); err != nil {
			return err
		}
		for _, name := range terminal.SortedKeys(added.ByName) {
			if err := clouddef.CheckCredential(added.ByName[name], definition); err != nil {
				return errors.Annotatef(err, "credential %q", name)
			}
		}
	}
	stored, err := store.Credentials()
	if err != nil || replacing {
		return err
	}
	return checkNoneReplaced(stored[cloudName], added)
}

func checkNoneReplaced(stored, added clouddef.Credentials) error {
	for _, name := range terminal.SortedKeys(added.ByName) {
		next := added.ByName[name]
		if old, ok := stored.ByName[name]; ok && (old.AuthType != next.AuthType || !maps.Equal(old.Attributes, next.Attributes)) {
			return errors.Errorf("credential %q already exists, with other content\nReplace it with \"grigri update-credential\".", name)
		}
	}
	return nil
}

func removeCredentialCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove-credential CLOUD NAME",
		Short:   "Remove a credential from this client or from a controller",
		Example: `  grigri remove-credential rack ops --client`,
		Args:    positional("cloud", "credential"),
	}
	scope := inv.addCloudScope(cmd)
	force := cmd.Flags().Bool("force", false, "Take it from the models that have it too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, cloudName, name := cmd.Context(), args[0], args[1]
		if err := clouddef.CheckName(cloudName); err != nil {
			return usageError(err)
		}
		return scope.change(ctx, fmt.Sprintf("Removed %s for cloud %q", name, cloudName), func(session controllerSession) error {
			tag, err := clouddef.CredentialTag(cloudName, session.AuthTag().Id(), name)
			if err != nil {
				return err
			}
			return tell(ctx, session.Conn, cloudAPI, "RevokeCredentialsCheckModels",
				params.RevokeCredentialArgs{Credentials: []params.RevokeCredentialArg{{Tag: tag.String(), Force: *force}}})
		}, inv.onStore(ctx, func(ctx context.Context, store clientstore.Store) error {
			return store.RemoveCredential(ctx, cloudName, name)
		}))
	}
	return cmd
}
