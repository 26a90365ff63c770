package hooktool

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/juju/errors"
	"github.com/juju/loggo"
)

func unitTools() []tool {
	return []tool{
		{"config-get", "[<key>]", "Print the application's configuration.", configGet},
		{"juju-log", "<message>", "Write a message to the unit's log.", jujuLog},
		{"juju-reboot", "", "Reboot the machine once this hook has succeeded.", jujuReboot},
		{"unit-get", "<setting>", "Print public-address or private-address.", unitGet},
	}
}

func configGet(in *invocation) body {
	out := in.output()
	all := in.flags.boolean("Include options that have no value", "a", "all")
	return func(_ context.Context, args []string) error {
		if err := atMost(1, args); err != nil {
			return err
		}
		key := optional(args, 0)
		if key != "" && *all {
			return usagef("cannot use argument --all together with key %q", key)
		}
		options := map[string]any{}
		for name, raw := range in.hook.Options() {
			value, err := optionValue(raw)
			if err != nil {
				return errors.Annotatef(err, "cannot read option %q", name)
			}
			if value != nil || *all {
				options[name] = value
			}
		}
		if key != "" {
			return out.print(options[key])
		}
		return out.print(options)
	}
}

// optionValue keeps all 64 bits of an integer.
func optionValue(raw json.RawMessage) (any, error) {
	var integer *int64
	if json.Unmarshal(raw, &integer) == nil && integer != nil {
		return *integer, nil
	}
	var value any
	err := json.Unmarshal(raw, &value)
	return value, err
}

func jujuLog(in *invocation) body {
	in.ignoreFormat("juju-log")
	debug := in.flags.boolean("Log at level DEBUG", "debug")
	levelName := in.flags.text("INFO", "Log at this level", "l", "log-level")
	return func(_ context.Context, args []string) error {
		if len(args) == 0 {
			return usagef("no message specified")
		}
		level, known := loggo.ParseLevel(*levelName)
		if *debug {
			level = loggo.DEBUG
		} else if !known || level == loggo.UNSPECIFIED {
			level = loggo.INFO
		}
		in.hook.Log(level, strings.Join(args, " "))
		return nil
	}
}

func unitGet(in *invocation) body {
	out := in.output()
	return func(_ context.Context, args []string) error {
		if len(args) == 0 {
			return usagef("no setting specified")
		}
		private, public := in.hook.Addresses()
		address, known := map[string]string{"private-address": private, "public-address": public}[args[0]]
		if !known {
			return usagef("unknown setting %q", args[0])
		}
		if err := atMost(1, args); err != nil {
			return err
		}
		if address == "" {
			return errors.Errorf("%s not found", args[0])
		}
		return out.print(address)
	}
}
