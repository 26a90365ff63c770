package hooktool

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"
)

const errHelp = errors.ConstError("help requested")

// flag is an option with one or more names. One-letter names take a single dash.
type flag struct {
	names []string
	usage string
	// fallback is the default as help shows it.
	fallback string
	boolean  bool
	set      func(string) error
}

// flagSet parses GNU-style options with the errors and help layout of Juju's
// tools, which no flag library reproduces.
type flagSet []flag

func (s *flagSet) add(f flag) { *s = append(*s, f) }

func (s *flagSet) boolean(usage string, names ...string) *bool {
	value := new(bool)
	s.add(flag{names: names, usage: usage, fallback: "false", boolean: true, set: func(text string) (err error) {
		if *value, err = strconv.ParseBool(text); err != nil {
			return errors.New("want true or false")
		}
		return nil
	}})
	return value
}

func (s *flagSet) text(fallback, usage string, names ...string) *string {
	value := fallback
	s.add(flag{names: names, usage: usage, fallback: strconv.Quote(fallback), set: func(text string) error {
		value = text
		return nil
	}})
	return &value
}

// parse sets the flags, which may stand anywhere before "--", and returns the other arguments.
func (s flagSet) parse(args []string) ([]string, error) {
	var positional []string
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			return append(positional, args...), nil
		}
		if arg == "-" || !strings.HasPrefix(arg, "-") {
			positional = append(positional, arg)
			continue
		}

		name, value, attached := splitFlag(arg)
		i := slices.IndexFunc(s, func(f flag) bool { return slices.Contains(f.names, name) })
		switch {
		case i < 0 && (name == "help" || name == "h"):
			return nil, errHelp
		case i < 0:
			return nil, usagef("option provided but not defined: %s", dashed(name))
		case attached:
		case s[i].boolean:
			value = "true"
		case len(args) == 0:
			return nil, usagef("option needs an argument: %s", dashed(name))
		default:
			value, args = args[0], args[1:]
		}
		if err := s[i].set(value); err != nil {
			return nil, usagef("invalid value %q for option %s: %v", value, dashed(name), err)
		}
	}
	return positional, nil
}

// splitFlag reads --name, --name=value, -n, -nvalue and -n=value.
func splitFlag(arg string) (name, value string, attached bool) {
	if long, ok := strings.CutPrefix(arg, "--"); ok {
		return strings.Cut(long, "=")
	}
	return arg[1:2], strings.TrimPrefix(arg[2:], "="), len(arg) > 2
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

func (s flagSet) help() string {
	var text strings.Builder
	for _, f := range slices.SortedFunc(slices.Values(s), func(a, b flag) int { return cmp.Compare(a.names[0], b.names[0]) }) {
		var names []string
		for _, name := range f.names {
			names = append(names, dashed(name))
		}
		fmt.Fprintf(&text, "%s  (= %s)\n    %s\n", strings.Join(names, ", "), f.fallback, f.usage)
	}
	return text.String()
}
