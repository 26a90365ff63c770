package cli

import (
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/names"
)

// modelOwner is how Juju shows the owner of a user secret.
const modelOwner = "<model>"

// secretView is a secret as Juju's commands print it.
type secretView struct {
	Revision    int                  `json:"revision"`
	Checksum    string               `json:"checksum,omitempty"`
	Expires     time.Time            `json:"expires,omitzero"`
	Rotation    string               `json:"rotation,omitempty"`
	Rotates     time.Time            `json:"rotates,omitzero"`
	Owner       string               `json:"owner"`
	Description string               `json:"description,omitempty"`
	Name        string               `json:"name,omitempty"`
	Label       string               `json:"label,omitempty"`
	Created     time.Time            `json:"created"`
	Updated     time.Time            `json:"updated"`
	Content     any                  `json:"content,omitempty"`
	Revisions   []secretRevisionView `json:"revisions,omitempty"`
	Access      []secretAccessView   `json:"access,omitempty"`
}

type secretRevisionView struct {
	Revision int       `json:"revision"`
	Backend  string    `json:"backend,omitempty"`
	Created  time.Time `json:"created"`
	Updated  time.Time `json:"updated"`
	Expires  time.Time `json:"expires,omitzero"`
}

type secretAccessView struct {
	Target string `json:"target"`
	Scope  string `json:"scope"`
	Role   string `json:"role"`
}

func wholeSeconds(t *time.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.UTC().Truncate(time.Second)
}

// viewSecret returns a secret's bare id, and what every command shows of it.
func viewSecret(s params.ListSecretResult, withRevisions bool) (string, secretView) {
	view := secretView{
		Revision: s.LatestRevision, Checksum: s.LatestRevisionChecksum, Description: s.Description,
		Expires: wholeSeconds(s.LatestExpireTime), Rotation: s.RotatePolicy, Rotates: wholeSeconds(s.NextRotateTime),
		Created: wholeSeconds(&s.CreateTime), Updated: wholeSeconds(&s.UpdateTime),
	}
	if owner, err := names.ParseTag(s.OwnerTag); err == nil && owner.Kind() != names.ModelTagKind {
		view.Owner, view.Label = owner.Id(), s.Label
	} else {
		view.Owner, view.Name = modelOwner, s.Label
	}
	if withRevisions {
		for _, r := range s.Revisions {
			view.Revisions = append(view.Revisions, secretRevisionView{
				Revision: r.Revision, Backend: r.BackendName,
				Created: wholeSeconds(&r.CreateTime), Updated: wholeSeconds(&r.UpdateTime), Expires: wholeSeconds(r.ExpireTime),
			})
		}
	}
	return strings.TrimPrefix(s.URI, "secret:"), view
}

func secretsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secrets",
		Short: "List the model's secrets, without their content",
		Example: `  grigri secrets
  grigri secrets --owner db --format json`,
		Args: positional(),
	}
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	owner := cmd.Flags().String("owner", "", "List only those of this application or unit, given by name or tag")
	revisions := cmd.Flags().Bool("revisions", false, "Describe each revision, in JSON or YAML")
	return inv.onModel(cmd, func([]string) (modelAction, error) {
		if *owner != "" && !isSecretOwner(*owner) {
			return nil, usageErrorf("invalid owner %q: want an application such as web, or a unit such as web/0", *owner)
		}
		return func(ctx context.Context, model modelConn) error {
			listed, err := model.ListSecrets(ctx, params.ListSecretsArgs{})
			if err != nil {
				return err
			}
			views := map[string]secretView{}
			for _, secret := range listed {
				if id, view := viewSecret(secret, *revisions); slices.Contains([]string{"", view.Owner, secret.OwnerTag}, *owner) {
					views[id] = view
				}
			}
			return out.write(views, func() string {
				if len(views) == 0 {
					inv.infof("No secrets to display.")
					return ""
				}
				return secretsTable(views)
			})
		}, nil
	})
}

func isSecretOwner(text string) bool {
	_, notTag := names.ParseTag(text)
	return notTag == nil || text == modelOwner || applicationKind.valid(text) || unitKind.valid(text)
}

func secretsTable(views map[string]secretView) string {
	table := terminal.Table{Header: []string{"ID", "Name", "Owner", "Rotation", "Revision", "Last updated"}, Right: []string{"Revision"}}
	for _, id := range slices.SortedFunc(maps.Keys(views), func(a, b string) int {
		return cmp.Or(strings.Compare(views[a].Owner, views[b].Owner), views[a].Created.Compare(views[b].Created), strings.Compare(a, b))
	}) {
		view := views[id]
		table.Add(id, cmp.Or(view.Name, "-"), view.Owner, cmp.Or(view.Rotation, "never"), strconv.Itoa(view.Revision), view.Updated.Format(time.RFC3339))
	}
	return table.String()
}

func showSecretCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-secret NAME|URI",
		Short: "Describe a secret, or reveal its content",
		Example: `  grigri show-secret login --revisions
  grigri show-secret login --reveal --revision 2`,
		Args: positional("secret"),
	}
	out := inv.addOutput(cmd, formatYAML, formatJSON)
	reveal := cmd.Flags().Bool("reveal", false, "Show the content, which takes admin access to the model")
	revisions := cmd.Flags().Bool("revisions", false, "Describe each revision")
	revision := revisionFlag(cmd, "r", "The `revision` to reveal, if not the latest")
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		_, _, err := secretRef(args[0])
		return func(ctx context.Context, model modelConn) error {
			// The controller takes a name in place of a URI.
			found, err := model.ListSecrets(ctx, params.ListSecretsArgs{ShowSecrets: *reveal, Filter: params.SecretsFilter{URI: args[0], Revision: *revision}})
			if err != nil {
				return errors.Annotate(err, "cannot show the secret")
			}
			if len(found) == 0 {
				return errors.Errorf("secret %q not found\nList the secrets with \"grigri secrets\".", args[0])
			}
			id, view := viewSecret(found[0], *revisions)
			for _, access := range found[0].Access {
				view.Access = append(view.Access, secretAccessView{Target: access.TargetTag, Scope: access.ScopeTag, Role: access.Role})
			}
			if value := found[0].Value; value != nil && value.Error != nil {
				return value.Error
			} else if value != nil {
				view.Content = revealed(value.Data, *out.format)
			}
			return out.write(map[string]secretView{id: view}, nil)
		}, err
	})
}

// revealed gives a value that is not text as KEY#base64, which --file reads back.
// Juju's JSON has one more level than its YAML.
func revealed(data map[string][]byte, format string) any {
	text := map[string]string{}
	for key, value := range data {
		if utf8.Valid(value) {
			text[key] = string(value)
		} else {
			text[key+"#base64"] = base64.StdEncoding.EncodeToString(value)
		}
	}
	if format == formatJSON {
		return map[string]any{"Data": text}
	}
	return text
}
