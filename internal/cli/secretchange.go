package cli

import (
	"context"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/secrets"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

// secretRef splits a command's first argument into the two fields that name a secret.
func secretRef(arg string) (uri, name string, err error) {
	switch {
	case arg == "" || strings.Contains(arg, "="):
		// It is probably content, so it is not repeated.
		return "", "", usageErrorf(`no secret specified: its name comes first, and has no "="`)
	case strings.HasPrefix(arg, "secret:"):
		_, err = secrets.ParseURI(arg)
		return arg, "", usageError(err)
	}
	return "", arg, nil
}

// secretFlags adds --info and --file, and returns what reads them with the values.
func (inv *invocation) secretFlags(cmd *cobra.Command) func(values []string) (params.UpsertSecretArg, error) {
	info := cmd.Flags().String("info", "", "What the secret is for")
	file := cmd.Flags().String("file", "", "A YAML or JSON `file` of keys and values, or - for standard input")
	return func(values []string) (arg params.UpsertSecretArg, err error) {
		if err := secrets.CheckArguments(values); err != nil {
			return arg, usageError(err)
		}
		if cmd.Flags().Changed("info") {
			arg.Description = info
		}
		arg.Content.Data, err = secrets.ReadContent(values, *file, inv.readSecretFile)
		return arg, err
	}
}

// readSecretFile reads just enough of a file that is too large for it to be refused.
func (inv *invocation) readSecretFile(path string) ([]byte, error) {
	if path == "-" {
		inv.infof("Reading the secret from standard input")
		return io.ReadAll(io.LimitReader(inv.Stdin, yamlin.MaxSize+1))
	}
	file, err := os.Open(inv.expandHome(path))
	if err != nil {
		return nil, errors.Trace(err)
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, yamlin.MaxSize+1))
}

// revisionFlag is --revision, which is zero if it is not given.
func revisionFlag(cmd *cobra.Command, shorthand, usage string) *int {
	var revision int
	cmd.Flags().VarP(&parsedFlag{parse: func(text string) (err error) {
		if revision, err = strconv.Atoi(text); err != nil || revision < 1 {
			return errors.New("want a whole number, 1 or more")
		}
		return nil
	}}, "revision", shorthand, usage)
	return &revision
}

func addSecretCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-secret NAME [KEY[#base64|#file]=VALUE...]",
		Short: "Add a secret, and print its URI",
		Example: `  grigri add-secret login user=admin password#file=password.txt
  grigri add-secret login --file login.yaml --info "for the shop"`,
		Args: positional("secret name", "value*"),
	}
	read := inv.secretFlags(cmd)
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		if _, _, err := secretRef(args[0]); err != nil {
			return nil, err
		}
		secret, err := read(args[1:])
		if err == nil && len(secret.Content.Data) == 0 {
			err = usageError(secrets.ErrEmpty)
		}
		secret.Label = &args[0]
		return func(ctx context.Context, model modelConn) error {
			uri, err := model.CreateSecret(ctx, secret)
			if err != nil {
				return err
			}
			return inv.printValue(uri)
		}, err
	})
}

func updateSecretCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update-secret NAME|URI [KEY[#base64|#file]=VALUE...]",
		Short: "Replace a secret's content, or change its name or description",
		Example: `  grigri update-secret login user=admin password#file=new.txt
  grigri update-secret login --name shop-login --auto-prune`,
		Args: positional("secret", "value*"),
	}
	read := inv.secretFlags(cmd)
	name := cmd.Flags().String("name", "", "The secret's new name")
	autoPrune := cmd.Flags().Bool("auto-prune", false, "Remove each older revision once no unit tracks it")
	return inv.onModel(cmd, func(args []string) (_ modelAction, err error) {
		var arg params.UpdateUserSecretArg
		if arg.URI, arg.ExistingLabel, err = secretRef(args[0]); err != nil {
			return nil, err
		}
		if arg.UpsertSecretArg, err = read(args[1:]); err != nil {
			return nil, err
		}
		if *name != "" {
			arg.Label = name
			_, _, err = secretRef(*name)
		}
		if cmd.Flags().Changed("auto-prune") {
			arg.AutoPrune = autoPrune
		}
		if len(arg.Content.Data) == 0 && arg.Label == nil && arg.Description == nil && arg.AutoPrune == nil {
			return nil, usageErrorf("nothing to update: give values, --file, --name, --info or --auto-prune")
		}
		return func(ctx context.Context, model modelConn) error { return model.UpdateSecret(ctx, arg) }, err
	})
}

func removeSecretCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-secret NAME|URI",
		Short: "Remove a secret, or one of its revisions",
		Example: `  grigri remove-secret login
  grigri remove-secret login --revision 1`,
		Args: positional("secret"),
	}
	revision := revisionFlag(cmd, "", "Remove this `revision` alone")
	return inv.onModel(cmd, func(args []string) (_ modelAction, err error) {
		var arg params.DeleteSecretArg
		arg.URI, arg.Label, err = secretRef(args[0])
		if *revision != 0 {
			arg.Revisions = []int{*revision}
		}
		return func(ctx context.Context, model modelConn) error { return model.RemoveSecret(ctx, arg) }, err
	})
}

func grantSecretCommand(inv *invocation) *cobra.Command {
	return inv.secretAccessCommand("grant-secret", "Let applications read a secret",
		func(ctx context.Context, conn *api.Conn, arg params.GrantRevokeUserSecretArg) error {
			return conn.GrantSecret(ctx, arg)
		})
}

func revokeSecretCommand(inv *invocation) *cobra.Command {
	return inv.secretAccessCommand("revoke-secret", "Stop applications from reading a secret", revokeSecret)
}

// revokeSecret refuses a misspelt application, which the controller would accept as having no access.
func revokeSecret(ctx context.Context, conn *api.Conn, arg params.GrantRevokeUserSecretArg) error {
	for _, application := range arg.Applications {
		if _, err := conn.ApplicationConfig(ctx, application); err != nil {
			return errors.Annotate(err, "cannot revoke the secret")
		}
	}
	return conn.RevokeSecret(ctx, arg)
}

func (inv *invocation) secretAccessCommand(name, short string, change func(context.Context, *api.Conn, params.GrantRevokeUserSecretArg) error) *cobra.Command {
	cmd := &cobra.Command{
		Use:     name + " NAME|URI APPLICATION[,APPLICATION...]",
		Short:   short,
		Example: "  grigri " + name + " login web,worker",
		Args:    positional("secret", "application"),
	}
	return inv.onModel(cmd, func(args []string) (_ modelAction, err error) {
		var arg params.GrantRevokeUserSecretArg
		if arg.URI, arg.Label, err = secretRef(args[0]); err != nil {
			return nil, err
		}
		for application := range strings.SplitSeq(args[1], ",") {
			arg.Applications = append(arg.Applications, strings.TrimSpace(application))
		}
		return func(ctx context.Context, model modelConn) error {
			return change(ctx, model.Conn, arg)
		}, applicationKind.check(arg.Applications...)
	})
}
