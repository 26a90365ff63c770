package hooktool

import (
	"bytes"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/nested"
	"github.com/grigri-dev/grigri/internal/uniter/hookcontext"
)

var resultKeyPattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)

func actionTools() []tool {
	return []tool{
		{"action-fail", "[<message>]", "Make the action fail when it ends.", actionFail},
		{"action-get", "[<key>[.<key>...]]", "Print the action's parameters.", actionGet},
		{"action-log", "<message>", "Report the action's progress.", actionLog},
		{"action-set", "<key>=<value> [<key>=<value> ...]", "Set the action's results.", actionSet},
	}
}

// inAction makes the body of a tool that only an action may call.
func (in *invocation) inAction(fn func(context.Context, *hookcontext.Action, []string) error) body {
	return func(ctx context.Context, args []string) error {
		action, err := in.hook.Action()
		if err != nil {
			return err
		}
		return fn(ctx, action, args)
	}
}

func actionGet(in *invocation) body {
	out := in.output()
	return in.inAction(func(_ context.Context, action *hookcontext.Action, args []string) error {
		if err := atMost(1, args); err != nil {
			return err
		}
		decoder := json.NewDecoder(bytes.NewReader(action.Parameters))
		decoder.UseNumber()
		var value any
		if err := decoder.Decode(&value); err != nil {
			return errors.Annotate(err, "cannot read the action's parameters")
		}
		if key := optional(args, 0); key != "" {
			value = nested.Get(value, strings.Split(key, "."))
		}
		return out.print(withNumbers(value))
	})
}

// withNumbers replaces each json.Number, which YAML would quote, and keeps all 64 bits of an integer.
func withNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if number, err := optionValue(json.RawMessage(value)); err == nil {
			return number
		}
	case map[string]any:
		for key, item := range value {
			value[key] = withNumbers(item)
		}
	case []any:
		for i, item := range value {
			value[i] = withNumbers(item)
		}
	}
	return value
}

func actionSet(in *invocation) body {
	return in.inAction(func(_ context.Context, action *hookcontext.Action, args []string) error {
		var results []hookcontext.ActionValue
		for _, arg := range args {
			key, value, found := strings.Cut(arg, "=")
			if !found {
				return usagef("argument %q must be of the form key...=value", arg)
			}
			for part := range strings.SplitSeq(key, ".") {
				if !resultKeyPattern.MatchString(part) {
					return usagef("key %q must start and end with lowercase alphanumeric, and contain only lowercase alphanumeric, hyphens and periods", part)
				}
				if slices.Contains([]string{"stdout", "stderr", "stdout-encoding", "stderr-encoding"}, part) {
					return usagef("cannot set reserved action key %q", part)
				}
			}
			results = append(results, hookcontext.ActionValue{Key: key, Value: value})
		}
		return action.Set(results)
	})
}

func actionFail(in *invocation) body {
	return in.inAction(func(_ context.Context, action *hookcontext.Action, args []string) error {
		if err := atMost(1, args); err != nil {
			return err
		}
		if len(args) == 0 {
			args = []string{"action failed without reason given, check action for errors"}
		}
		action.Fail(args[0])
		return nil
	})
}

func actionLog(in *invocation) body {
	return in.inAction(func(ctx context.Context, action *hookcontext.Action, args []string) error {
		if len(args) == 0 {
			return usagef("no message specified")
		}
		return in.hook.LogAction(ctx, action, strings.Join(args, " "))
	})
}
