package hooktool

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/secrets"
)

func secretTools() []tool {
	const content = "[key[#base64|#file]=value ...]"
	return []tool{
		{"secret-add", content, "Add a secret when the hook succeeds, and print its URI now.", secretAdd},
		{"secret-get", "[<ID>] [key[#base64]]", "Print a secret's content, or one of its values.", secretGet},
		{"secret-grant", "<ID>", "Let the other end of a relation read a secret.", secretGrant},
		{"secret-ids", "", "List the secrets that this unit manages.", secretIDs},
		{"secret-info-get", "[<ID>]", "Describe a secret that this unit manages.", secretInfoGet},
		{"secret-remove", "<ID>", "Remove a secret, or one of its revisions.", secretRemove},
		{"secret-revoke", "<ID>", "Take back a grant.", secretRevoke},
		{"secret-set", "<ID> " + content, "Change a secret when the hook succeeds. New content makes a revision.", secretSet},
	}
}

// secretURI reads the first argument, and allows up to extra more. Unlike
// atMost it repeats none of them, since they may be content.
func secretURI(args []string, extra int) (secrets.URI, error) {
	switch {
	case len(args) == 0:
		return secrets.URI{}, usagef("missing secret URI")
	case len(args) > 1+extra:
		return secrets.URI{}, usagef("unrecognized args: there are %d too many", len(args)-1-extra)
	}
	uri, err := secrets.ParseURI(args[0])
	return uri, errors.WithType(err, errUsage)
}

func secretGet(in *invocation) body {
	out := in.outputIn("yaml", "json")
	label := in.flags.text("", "Find the secret by this label or, with an ID, give it this label", "label")
	peek := in.flags.boolean("Read the latest revision, this once", "peek")
	refresh := in.flags.boolean("Read the latest revision, and track it from now on", "refresh")
	return func(ctx context.Context, args []string) (err error) {
		var uri secrets.URI
		switch {
		case *peek && *refresh:
			return usagef("specify one of --peek or --refresh but not both")
		case optional(args, 0) != "":
			if uri, err = secretURI(args, 1); err != nil {
				return err
			}
		case *label == "":
			return usagef("require either a secret URI or label")
		}
		content, err := in.hook.ReadSecret(ctx, uri, agentapi.ReadSecretArgs{Label: *label, Peek: *peek, Refresh: *refresh})
		if err != nil {
			return err
		}
		if optional(args, 1) == "" {
			return out.print(content.Text())
		}
		key, encoded := strings.CutSuffix(args[1], "#base64")
		value, ok := content[key]
		if !ok {
			return errors.NotFoundf("secret key value %q", key)
		}
		if encoded {
			return out.print(base64.StdEncoding.EncodeToString(value))
		}
		return out.print(string(value))
	}
}

func secretIDs(in *invocation) body {
	out := in.output()
	return func(ctx context.Context, args []string) error {
		if err := atMost(0, args); err != nil {
			return err
		}
		managed, err := in.hook.ManagedSecrets(ctx)
		if err != nil {
			return err
		}
		var ids []string
		for _, info := range managed {
			ids = append(ids, info.ID)
		}
		slices.Sort(ids)
		return out.print(ids)
	}
}

type secretDescription struct {
	Revision    int                 `json:"revision" yaml:"revision"`
	Label       string              `json:"label" yaml:"label"`
	Owner       string              `json:"owner" yaml:"owner"`
	Description string              `json:"description,omitempty" yaml:"description,omitempty"`
	Rotation    secrets.Policy      `json:"rotation,omitempty" yaml:"rotation,omitempty"`
	Expiry      time.Time           `json:"expiry,omitzero" yaml:"expiry,omitempty"`
	Rotates     time.Time           `json:"rotates,omitzero" yaml:"rotates,omitempty"`
	Access      []map[string]string `json:"access,omitempty" yaml:"access,omitempty"`
}

func secretInfoGet(in *invocation) body {
	out := in.outputIn("yaml", "json")
	label := in.flags.text("", "Find the secret by this label", "label")
	return func(ctx context.Context, args []string) (err error) {
		var uri secrets.URI
		switch {
		case len(args) > 0 && *label != "":
			return usagef("specify either a secret URI or label but not both")
		case len(args) > 0:
			if uri, err = secretURI(args, 0); err != nil {
				return err
			}
		case *label == "":
			return usagef("require either a secret URI or label")
		}
		info, err := in.hook.ManagedSecret(ctx, uri, *label)
		if err != nil {
			return err
		}
		description := secretDescription{
			Revision: info.Revision, Label: info.Label, Owner: ownerUnit, Description: info.Description, Rotation: info.Policy,
			Expiry: info.Expires.UTC().Truncate(time.Second), Rotates: info.Rotates.UTC().Truncate(time.Second),
		}
		if info.ForApplication {
			description.Owner = ownerApplication
		}
		for _, access := range info.Access {
			description.Access = append(description.Access, map[string]string{"target": access.Target, "scope": access.Scope, "role": "view"})
		}
		return out.print(map[string]secretDescription{info.ID: description})
	}
}

func secretGrant(in *invocation) body {
	chosen := in.relationFlag()
	unit := in.flags.text("", "Grant to this unit alone", "unit")
	return func(ctx context.Context, args []string) error {
		uri, err := secretURI(args, 0)
		if err != nil {
			return err
		}
		relation, err := chosen()
		if err != nil {
			return err
		}
		if *unit != "" && !isUnitOf(*unit, relation.RemoteApplication) {
			return usagef("cannot grant to %q: it is no unit of %s, which is at the other end of %s", *unit, relation.RemoteApplication, relation.Relation)
		}
		if _, err := in.hook.ManagedSecret(ctx, uri, ""); err != nil {
			return err
		}
		return in.hook.ChangeSecretAccess(ctx, uri, agentapi.SecretAccessChange{Target: cmp.Or(*unit, relation.RemoteApplication), Relation: &relation.ID})
	}
}
