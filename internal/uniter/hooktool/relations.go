package hooktool

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/uniter/hookcontext"
	"github.com/grigri-dev/grigri/names"
)

func relationTools() []tool {
	return []tool{
		{"relation-get", "[<key> | -] [<unit> | <application>]", "Print a databag, or one of its values.", relationGet},
		{"relation-ids", "[<endpoint>]", "List the relations of an endpoint.", relationIDs},
		{"relation-list", "", "List the units at the other end of a relation.", relationList},
		{"relation-set", "key=value [key=value ...]", "Change this unit's databag when the hook succeeds. An empty value deletes its key.", relationSet},
	}
}

// relationFlag declares -r, and returns a function that gives the relation chosen.
func (in *invocation) relationFlag() func() (hookcontext.Relation, error) {
	var id *int
	var fallback string
	if h := in.hook.Hook(); h.IsRelation() {
		id, fallback = &h.Relation.ID, h.Relation.String()
	}
	in.flags.add(flag{names: []string{"r", "relation"}, usage: "The relation's id", fallback: fallback, set: func(text string) error {
		number, err := strconv.Atoi(text[strings.LastIndex(text, ":")+1:])
		if err != nil {
			return errors.New("invalid relation id")
		}
		id = &number
		_, err = in.hook.Relation(number)
		return err
	}})
	return func() (hookcontext.Relation, error) {
		if id == nil {
			return hookcontext.Relation{}, usagef("no relation id specified")
		}
		return in.hook.Relation(*id)
	}
}

func relationIDs(in *invocation) body {
	out := in.output()
	return func(_ context.Context, args []string) error {
		if err := atMost(1, args); err != nil {
			return err
		}
		endpoint := cmp.Or(optional(args, 0), in.hook.Hook().Relation.Endpoint)
		if endpoint == "" {
			return usagef("no endpoint name specified")
		}
		return out.print(in.hook.RelationIDs(endpoint))
	}
}

func relationList(in *invocation) body {
	out := in.output()
	chosen := in.relationFlag()
	application := in.flags.boolean("Print the remote application's name", "app")
	return func(_ context.Context, args []string) error {
		relation, err := chosen()
		if err = cmp.Or(err, atMost(0, args)); err != nil {
			return err
		}
		if *application {
			return out.print(relation.RemoteApplication)
		}
		return out.print(append([]string{}, relation.Members...))
	}
}

func relationGet(in *invocation) body {
	out := in.output()
	chosen := in.relationFlag()
	application := in.flags.boolean("Read an application's databag", "app")
	return func(ctx context.Context, args []string) error {
		relation, err := chosen()
		if err = cmp.Or(err, atMost(2, args)); err != nil {
			return err
		}
		owner, err := in.databagOwner(relation, optional(args, 1), *application)
		if err != nil {
			return err
		}
		settings, err := in.hook.Databag(ctx, relation, owner)
		if err != nil {
			return err
		}
		return out.printSettings(settings, optional(args, 0))
	}
}

// databagOwner works out whose bag relation-get is asked for.
func (in *invocation) databagOwner(relation hookcontext.Relation, target string, application bool) (string, error) {
	switch h := in.hook.Hook(); {
	case target == "" && application:
		return relation.RemoteApplication, nil
	case target == "" && h.IsRelation():
		return cmp.Or(h.RemoteUnit, relation.RemoteApplication), nil
	case target == "":
		return "", usagef("no unit or application specified")
	case names.IsValidUnit(target) && application:
		return names.UnitApplication(target)
	case names.IsValidUnit(target), names.IsValidApplication(target) && application:
		return target, nil
	case names.IsValidApplication(target):
		return "", usagef("expected unit name, got application name %q", target)
	}
	return "", usagef("invalid unit name %q", target)
}

func relationSet(in *invocation) body {
	in.ignoreFormat("relation-set")
	chosen := in.relationFlag()
	application := in.flags.boolean("Change the application's databag (leader only)", "app")
	path := in.flags.text("", `Read a YAML or JSON map from this file, or from standard input if "-"`, "file")
	return func(ctx context.Context, args []string) error {
		relation, err := chosen()
		if err != nil {
			return err
		}
		pairs, err := parsePairs(args)
		if err != nil {
			return err
		}
		values, err := in.readSettings(*path)
		if err != nil {
			return err
		}
		maps.Copy(values, pairs)
		return in.hook.SetDatabag(ctx, relation, *application, values)
	}
}

// readSettings reads the map that --file names, if any.
func (in *invocation) readSettings(path string) (map[string]string, error) {
	if path == "" {
		return map[string]string{}, nil
	}
	data, err := in.files.ReadFile(path)
	if err != nil {
		return nil, err
	}
	settings, err := parseSettings(path, data)
	if _, unnamed := settings[""]; err == nil && unnamed {
		err = errors.New("a key is empty")
	}
	return settings, errors.Annotate(err, "cannot read settings")
}
