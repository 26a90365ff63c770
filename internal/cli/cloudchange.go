package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/clouddef"
	"github.com/grigri-dev/grigri/names"
)

func addCloudCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-cloud CLOUD [FILE]",
		Short: "Define a cloud on this client or on a controller",
		Long: `Define a cloud on this client, for bootstrap, or on a controller, for add-model.

The file has the form of Juju's clouds.yaml. With no file, a controller is given
this client's definition. Grigri drives clouds of type manual and lxd; one of
another type is stored, and refused when it is used.`,
		Example: `  grigri add-cloud rack --client --file clouds.yaml
  grigri add-cloud rack --controller prod`,
		Args: positional("cloud", "file?"),
	}
	scope := inv.addCloudScope(cmd)
	file := cloudFileFlag(cmd)
	credential := cmd.Flags().String("credential", "", "The `name` of a credential of this client's to give the controller too")
	target := cmd.Flags().String("target-controller", "", "")
	// Juju's --force mixes types of cloud on one controller, which Grigri allows anyway.
	cmd.Flags().Bool("force", false, "")
	cmd.Flags().Lookup("force").Hidden, cmd.Flags().Lookup("target-controller").Hidden = true, true

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, name := cmd.Context(), args[0]
		switch *scope.controller = cmp.Or(*scope.controller, *target); {
		case *target != "" && *target != *scope.controller:
			return usageErrorf("cannot reach controller %q by way of %q: name it with --controller", *target, *scope.controller)
		case *credential != "" && *scope.controller == "":
			return usageErrorf("cannot use --credential without --controller")
		case len(args) > 1 && *file != "":
			return usageErrorf("cannot read both %q and %q", args[1], *file)
		case len(args) > 1:
			*file = args[1]
		}
		store, definition, err := scope.readDefinition(name, *file, false)
		if err != nil {
			return errors.Annotatef(err, "cannot add cloud %q", name)
		}
		login, err := clientCredential(store, name, *credential)
		if err != nil {
			return err
		}
		if login != nil {
			if err := clouddef.CheckCredential(*login, definition); err != nil {
				return errors.Annotatef(err, "cannot use credential %q", *credential)
			}
		}
		if err := scope.change(ctx, fmt.Sprintf("Added cloud %q", name), func(session controllerSession) error {
			if err := tell(ctx, session.Conn, cloudAPI, "AddCloud", params.AddCloudArgs{Name: name, Cloud: definition}); err != nil || login == nil {
				return err
			}
			_, err := session.saveCredential(ctx, name, *credential, *login)
			return err
		}, func() error { return store.SetCloud(ctx, name, definition) }); err != nil {
			return err
		}
		if _, err := clouddef.Resolve(name, definition, ""); err != nil {
			inv.warnf("%v", err)
		}
		return nil
	}
	return cmd
}

func cloudFileFlag(cmd *cobra.Command) *string {
	return cmd.Flags().StringP("file", "f", "", "The YAML `file` to read, or - for standard input")
}

// readDefinition reads a cloud from a file, or else from the client. If the client
// is to change, it must have that cloud already just when replacing is set.
func (s cloudScope) readDefinition(name, path string, replacing bool) (store clientstore.Store, _ params.Cloud, err error) {
	if err := clouddef.CheckName(name); err != nil {
		return store, params.Cloud{}, usageError(err)
	}
	if path == "" && s.onClient() {
		return store, params.Cloud{}, usageErrorf("no file specified: pass --file")
	}
	if store, err = clientstore.Locate(s.inv.Getenv); err != nil {
		return store, params.Cloud{}, err
	}
	clouds, err := clientClouds(store)
	definition, known := clouds[name]
	_, builtIn := clouddef.BuiltIn()[name]
	switch {
	case err != nil:
	case s.onClient() && builtIn:
		err = errors.New("it is built in\nChoose another name.")
	case s.onClient() && known && !replacing:
		err = errors.New("it already exists on this client\nChange it with \"grigri update-cloud\".")
	case !known && (path == "" || s.onClient() && replacing):
		err = errors.New("it is not found on this client\nDefine it with \"grigri add-cloud\" and --file.")
	}
	if err != nil || path == "" {
		return store, definition, err
	}
	entry, err := s.inv.readCloudEntry(path, "clouds", name)
	if err != nil {
		return store, definition, err
	}
	if definition, err = clouddef.ParseCloud(entry); err != nil {
		return store, definition, err
	}
	if err := clouddef.Check(definition); err != nil {
		return store, definition, entry.Errorf("%v", err)
	}
	return store, definition, nil
}

func updateCloudCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update-cloud CLOUD",
		Short: "Replace a cloud's definition on this client or on a controller",
		Example: `  grigri update-cloud rack --client -f clouds.yaml
  grigri update-cloud rack --controller prod`,
		Args: positional("cloud"),
	}
	scope := inv.addCloudScope(cmd)
	file := cloudFileFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, name := cmd.Context(), args[0]
		store, definition, err := scope.readDefinition(name, *file, true)
		if err != nil {
			return errors.Annotatef(err, "cannot update cloud %q", name)
		}
		return scope.change(ctx, fmt.Sprintf("Updated cloud %q", name), func(session controllerSession) error {
			return tell(ctx, session.Conn, cloudAPI, "UpdateCloud", params.UpdateCloudArgs{Clouds: []params.AddCloudArgs{{Name: name, Cloud: definition}}})
		}, func() error { return store.SetCloud(ctx, name, definition) })
	}
	return cmd
}

func removeCloudCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove-cloud CLOUD",
		Short:   "Remove a cloud's definition from this client or from a controller",
		Example: `  grigri remove-cloud rack --client --controller prod`,
		Args:    positional("cloud"),
	}
	scope := inv.addCloudScope(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, name := cmd.Context(), args[0]
		if err := clouddef.CheckName(name); err != nil {
			return usageError(err)
		}
		return scope.change(ctx, fmt.Sprintf("Removed cloud %q", name), func(session controllerSession) error {
			return tell(ctx, session.Conn, cloudAPI, "RemoveClouds", params.Entities{Entities: []params.Entity{{Tag: names.NewCloudTag(name).String()}}})
		}, inv.onStore(ctx, func(ctx context.Context, store clientstore.Store) error { return store.RemoveCloud(ctx, name) }))
	}
	return cmd
}

func (inv *invocation) onStore(ctx context.Context, change func(context.Context, clientstore.Store) error) func() error {
	return func() error {
		store, err := clientstore.Locate(inv.Getenv)
		if err != nil {
			return err
		}
		return change(ctx, store)
	}
}
