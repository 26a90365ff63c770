package cli

import (
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
)

// jujuAliases returns the other names that Juju has for a command.
func jujuAliases(command string) []string {
	const listings = `actions agreements charm-resources clouds controllers credentials disabled-commands firewall-rules machines
		models offers operations payloads regions resources secret-backends secrets spaces ssh-keys storage storage-pools subnets users`
	if slices.Contains(strings.Fields(listings), command) {
		return []string{"list-" + command}
	}
	return map[string][]string{
		"debug-hooks":        {"debug-hook"},
		"default-credential": {"set-default-credentials"},
		"default-region":     {"set-default-region"},
		"integrate":          {"relate"},
		"model-defaults":     {"model-default"},
		"resolved":           {"resolve"},
		"show-credential":    {"show-credentials"},
		"update-credential":  {"update-credentials"},
	}[command]
}

// alternative says what to do in place of some of Juju's commands.
type alternative struct{ commands, advice string }

// alternatives applies only to the commands that Grigri does not have.
func alternatives() []alternative {
	return []alternative{
		{"offer offers consume find-offers show-offer remove-offer remove-saas suspend-relation resume-relation",
			`Relations stay within a model: deploy both applications to one, and use "grigri integrate".`},
		{"add-k8s update-k8s remove-k8s scale-application",
			`It runs machine charms only. Scale one with "grigri add-unit" and "grigri remove-unit".`},
		{"secret-backends add-secret-backend update-secret-backend remove-secret-backend show-secret-backend model-secret-backend",
			`The controller keeps every secret itself. List them with "grigri secrets".`},
		{"update-public-clouds regions default-region grant-cloud revoke-cloud",
			`"grigri clouds" lists its clouds. For a host in any other, use "grigri add-machine --cloud-init".`},
		{"show-credential autoload-credentials default-credential set-credential",
			`Its clouds need no credentials. For those that charms use, see "grigri credentials" and "grigri add-credential".`},
		{"set-application-base upgrade-machine",
			`A machine keeps its base. Deploy the charm again with "grigri deploy --base", and move its data over.`},
		{"firewall-rules set-firewall-rule",
			`Choose who may reach an application with "grigri expose --to-cidrs".`},
		{"show-space reload-spaces rename-space move-to-space",
			`See spaces with "grigri spaces". To change one, use "grigri remove-space" and "grigri add-space".`},
		{"disable-command enable-command disabled-commands enable-destroy-controller",
			"To guard a model against changes, give its users read access only."},
		{"import-filesystem", `Storage that the model has kept can be reused with "grigri attach-storage".`},
		{"charm-resources", `Fetch a charm's resources with "grigri download --resources", or list an application's with "grigri resources".`},
		{"agree agreements", "It does not ask for agreement to a charm's terms, so deploy the charm directly."},
		{"collect-metrics", `Units collect their metrics every five minutes. See them with "grigri metrics".`},
		{"debug-hooks debug-code", `Run a command with a unit's hook tools by "grigri exec --unit", and read its output with "grigri debug-log".`},
		{"dashboard", `Follow a model with "grigri status --watch 2s".`},
		{"metadata", `List images with "grigri images", or name a local one with "grigri model-config lxd-image=ALIAS".`},
		{"sync-agent-binary", "The client uploads the agents that lie beside it, so there is nothing to fetch."},
		{"download-backup", "The controller keeps no backups of its own to download."},
		{"documentation help-tool help-hook-commands help-action-commands",
			`See "grigri help". A hook tool explains itself, as in "grigri exec --unit web/0 -- status-set --help".`},
		{"run-action", `Juju 3 replaced it with "grigri run".`},
		{"upgrade-charm", `Juju 3 replaced it with "grigri refresh".`},
		{"get-constraints get-model-constraints", `Juju 3 replaced it with "grigri constraints" and "grigri model-constraints".`},
	}
}

// addJujuNames makes each of Juju's names mean something: the command, if root
// has it, and otherwise an explanation.
func (inv *invocation) addJujuNames(root *cobra.Command) {
	taken := map[string]bool{}
	for _, cmd := range root.Commands() {
		for _, alias := range jujuAliases(cmd.Name()) {
			if !cmd.HasAlias(alias) {
				cmd.Aliases = append(cmd.Aliases, alias)
			}
		}
		taken[cmd.Name()] = true
		for _, alias := range cmd.Aliases {
			taken[alias] = true
		}
	}
	for _, instead := range alternatives() {
		for name := range strings.FieldsSeq(instead.commands) {
			if !taken[name] {
				root.AddCommand(inv.lackingCommand(name, instead.advice))
			}
		}
	}
}

func (inv *invocation) lackingCommand(name, advice string) *cobra.Command {
	explanation := "Grigri does not have Juju's command \"" + name + "\"\n" + advice
	cmd := &cobra.Command{
		Use:                name,
		Aliases:            jujuAliases(name),
		Long:               explanation,
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(*cobra.Command, []string) error {
			inv.printError(errors.New(explanation))
			return exitStatus(exitUsage)
		},
	}
	cmd.SetHelpTemplate("{{.Long}}\n")
	return cmd
}
