package hooktool

import (
	"context"
	"maps"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

func stateTools() []tool {
	return []tool{
		{"state-delete", "<key>", "Delete a key of this unit's state when the hook succeeds.", stateDelete},
		{"state-get", "[<key> | -]", "Print the state that the controller keeps for this unit.", stateGet},
		{"state-set", "key=value [key=value ...]", "Change this unit's state when the hook succeeds.", stateSet},
	}
}

func stateGet(in *invocation) body {
	out := in.output()
	strict := in.flags.boolean("Fail if the key is not set", "strict")
	return func(ctx context.Context, args []string) error {
		if err := atMost(1, args); err != nil {
			return err
		}
		state, err := in.hook.CharmState(ctx)
		if err != nil {
			return err
		}
		key := optional(args, 0)
		if key == "" || key == "-" {
			if len(state) == 0 {
				// JSON has null here, and YAML {}.
				state = nil
			}
			return out.print(state)
		}
		value, found := state[key]
		if !found && *strict {
			return errors.Errorf("%q not found", key)
		}
		return out.print(value)
	}
}

func stateSet(in *invocation) body {
	path := in.flags.text("", `Read a YAML or JSON map from this file, or from standard input if "-"`, "file")
	return func(ctx context.Context, args []string) error {
		pairs, err := parsePairs(args)
		if err != nil {
			return err
		}
		values, err := in.readSettings(*path)
		if err != nil {
			return err
		}
		maps.Copy(values, pairs)
		changes := agentapi.StateChanges{}
		for key, value := range values {
			changes[key] = &value
		}
		return in.hook.ChangeCharmState(ctx, changes)
	}
}

func stateDelete(in *invocation) body {
	return func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			return usagef("no key specified")
		}
		if err := atMost(1, args); err != nil {
			return err
		}
		return in.hook.ChangeCharmState(ctx, agentapi.StateChanges{args[0]: nil})
	}
}
