package cli

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/clouddef"
)

func credentialsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "credentials [CLOUD]",
		Short: "List your credentials on this client and on the current controller",
		Example: `  grigri credentials
  grigri credentials rack --client --format yaml --show-secrets`,
		Args: positional("cloud?"),
	}
	scope, out := inv.addCloudScope(cmd), inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	showSecrets := cmd.Flags().Bool("show-secrets", false, "Show passwords and keys, in JSON or YAML")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if *showSecrets && *out.format == formatTabular {
			inv.warnf("a table shows no secrets: pass --format yaml")
		}
		views := map[string]map[string]map[string]any{}
		var tables []string
		add := func(key, controller string, byCloud map[string]clouddef.Credentials) {
			maps.DeleteFunc(byCloud, func(name string, _ clouddef.Credentials) bool { return len(args) > 0 && name != args[0] })
			if len(byCloud) == 0 {
				return
			}
			views[key] = map[string]map[string]any{}
			table := terminal.Table{Header: []string{"Cloud", "Credentials"}}
			for _, name := range terminal.SortedKeys(byCloud) {
				views[key][name] = viewCredentials(byCloud[name], *showSecrets, *out.format)
				table.Add(name, credentialNames(byCloud[name]))
			}
			tables = append(tables, fmt.Sprintf("Credentials on %s:\n%s", placeName(controller), table.String()))
		}
		if err := scope.read(ctx, func(session controllerSession) error {
			byCloud, err := session.credentials(ctx, *showSecrets)
			add("controller-credentials", session.controller.Name, byCloud)
			return err
		}, func(store clientstore.Store) error {
			byCloud, err := store.Credentials()
			add("client-credentials", "", byCloud)
			return err
		}); err != nil {
			return err
		}
		if len(tables) == 0 && *out.format == formatTabular {
			inv.infof("There are no credentials, and Grigri's clouds need none.")
		}
		return out.write(views, func() string { return strings.Join(tables, "\n") })
	}
	return cmd
}

func credentialNames(stored clouddef.Credentials) string {
	listed := terminal.SortedKeys(stored.ByName)
	for i, name := range listed {
		if name == stored.DefaultCredential {
			listed[i] += "*"
		}
	}
	return cmp.Or(strings.Join(listed, ", "), "-")
}

// viewCredentials has Juju's two shapes: that of credentials.yaml, and a deeper one in JSON.
func viewCredentials(stored clouddef.Credentials, withSecrets bool, format string) map[string]any {
	view := map[string]any{}
	for name, credential := range stored.ByName {
		if !withSecrets {
			credential = clouddef.Redact(credential)
		}
		shown := map[string]any{"auth-type": credential.AuthType}
		if format != formatJSON {
			for key, value := range credential.Attributes {
				shown[key] = value
			}
		} else if len(credential.Attributes) > 0 {
			shown["details"] = credential.Attributes
		}
		view[name] = shown
	}
	if format == formatJSON {
		view = map[string]any{"cloud-credentials": view}
	}
	if stored.DefaultCredential != "" {
		view[clouddef.DefaultCredentialKey] = stored.DefaultCredential
	}
	if stored.DefaultRegion != "" {
		view[clouddef.DefaultRegionKey] = stored.DefaultRegion
	}
	return view
}
