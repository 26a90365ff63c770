package hooktool

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/secrets"
	"github.com/grigri-dev/grigri/names"
)

// The values of --owner.
const (
	ownerApplication = "application"
	ownerUnit        = "unit"
)

// secretFlags are those of secret-add and secret-set.
type secretFlags struct {
	in                                              *invocation
	owner, label, description, expire, rotate, file *string
}

func (in *invocation) secretFlags() secretFlags {
	return secretFlags{
		in:          in,
		owner:       in.flags.text(ownerApplication, "Who owns a new secret: application or unit", "owner"),
		label:       in.flags.text("", "The owner's label for the secret", "label"),
		description: in.flags.text("", "What the secret is for", "description"),
		expire:      in.flags.text("", "When the revision expires: an RFC 3339 time, or a duration such as 24h", "expire"),
		rotate:      in.flags.text("", "How often to run secret-rotate: never, hourly, daily, weekly, monthly, quarterly or yearly", "rotate"),
		file:        in.flags.text("", "A YAML or JSON file of keys and values", "file"),
	}
}

// update reads the flags and the content. Every error is a bad argument.
func (f secretFlags) update(content []string) (update secrets.Update, err error) {
	if *f.owner != ownerApplication && *f.owner != ownerUnit {
		return update, usagef("secret owner %q not valid: want application or unit", *f.owner)
	}
	update.Policy = secrets.Policy(*f.rotate)
	if *f.label != "" {
		update.Label = f.label
	}
	if *f.description != "" {
		update.Description = f.description
	}
	if *f.expire != "" {
		if update.Expires, err = parseExpiry(*f.expire, f.in.hook.Now()); err != nil {
			return update, err
		}
	}
	update.Content, err = secrets.ReadContent(content, *f.file, f.in.files.ReadFile)
	return update, errors.WithType(cmp.Or(err, update.Validate()), errUsage)
}

// parseExpiry takes a time without a zone as UTC.
func parseExpiry(text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC(), nil
		}
	}
	if wait, err := time.ParseDuration(text); err == nil && wait > 0 {
		return now.Add(wait).UTC(), nil
	}
	return time.Time{}, usagef("expire time or duration %q not valid: want a time such as 2030-01-02T15:04:05Z, or a positive duration such as 24h", text)
}

func secretAdd(in *invocation) body {
	flags := in.secretFlags()
	return func(ctx context.Context, args []string) error {
		first, err := flags.update(args)
		if err != nil {
			return err
		}
		if len(first.Content) == 0 {
			return usagef("%v", secrets.ErrEmpty)
		}
		uri, err := in.hook.AddSecret(ctx, *flags.owner == ownerApplication, first)
		if err == nil {
			fmt.Fprintln(&in.stdout, uri)
		}
		return err
	}
}

func secretSet(in *invocation) body {
	flags := in.secretFlags()
	return func(ctx context.Context, args []string) error {
		uri, err := secretURI(args, len(args))
		if err != nil {
			return err
		}
		update, err := flags.update(args[1:])
		if err != nil {
			return err
		}
		return in.hook.UpdateSecret(ctx, uri, update)
	}
}

func secretRemove(in *invocation) body {
	var revision int
	in.flags.add(flag{names: []string{"revision"}, usage: "Remove this revision alone", fallback: "0", set: func(text string) (err error) {
		if revision, err = strconv.Atoi(text); err != nil || revision < 0 {
			return errors.New("want the number of a revision")
		}
		return nil
	}})
	return func(ctx context.Context, args []string) error {
		uri, err := secretURI(args, 0)
		if err != nil {
			return err
		}
		return in.hook.RemoveSecret(ctx, uri, revision)
	}
}

func secretRevoke(in *invocation) body {
	chosen := in.relationFlag()
	// The hook's own relation must not count as a target beside one that is named.
	relationNamed := false
	relationFlag := &in.flags[len(in.flags)-1]
	set := relationFlag.set
	relationFlag.set = func(text string) error {
		relationNamed = true
		return set(text)
	}
	application := in.flags.text("", "Revoke from this application", "app", "application")
	unit := in.flags.text("", "Revoke from this unit", "unit")
	return func(ctx context.Context, args []string) error {
		uri, err := secretURI(args, 0)
		change := agentapi.SecretAccessChange{Revoke: true, Target: cmp.Or(*unit, *application)}
		switch {
		case err != nil:
			return err
		case *application != "" && (relationNamed || *unit != ""):
			return usagef("specify --app alone, without --relation or --unit")
		case *application != "" && !names.IsValidApplication(*application):
			return usagef("application %q not valid", *application)
		case *unit != "" && !names.IsValidUnit(*unit):
			return usagef("unit %q not valid", *unit)
		case relationNamed || change.Target == "":
			relation, err := chosen()
			if err != nil {
				return usagef("missing relation or application or unit")
			}
			change.Target, change.Relation = cmp.Or(change.Target, relation.RemoteApplication), &relation.ID
		}
		return in.hook.ChangeSecretAccess(ctx, uri, change)
	}
}

func isUnitOf(unit, application string) bool {
	owner, err := names.UnitApplication(unit)
	return err == nil && owner == application
}
