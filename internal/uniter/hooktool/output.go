package hooktool

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"
)

// output prints a tool's result as --format and --output ask.
type output struct {
	in     *invocation
	format string
	path   *string
}

// output declares --format and --output.
func (in *invocation) output() *output { return in.outputIn("smart", "json", "yaml") }

// outputIn is output with other formats, of which the first is the default.
func (in *invocation) outputIn(formats ...string) *output {
	out := &output{in: in, format: formats[0], path: in.flags.text("", "Write to this file", "o", "output")}
	in.flags.add(flag{
		names: []string{"format"}, fallback: out.format, usage: "Output format (" + strings.Join(formats, "|") + ")",
		set: func(format string) error {
			if !slices.Contains(formats, format) {
				return errors.Errorf("unknown format %q", format)
			}
			out.format = format
			return nil
		},
	})
	return out
}

// ignoreFormat declares the --format that old charms pass to tools that print nothing.
func (in *invocation) ignoreFormat(tool string) {
	in.flags.add(flag{names: []string{"format"}, fallback: `""`, usage: "Deprecated, and ignored", set: func(string) error {
		fmt.Fprintf(&in.stderr, "--format flag deprecated for command %q\n", tool)
		return nil
	}})
}

// print writes value, where nil means absent.
func (o *output) print(value any) error {
	text, err := render(o.format, value)
	if err != nil {
		return errors.Annotate(err, "cannot format output")
	}
	if *o.path != "" {
		return o.in.files.WriteFile(*o.path, text)
	}
	o.in.stdout.WriteString(text)
	return nil
}

// printSettings prints one value, or the whole map if key is empty or "-".
func (o *output) printSettings(settings map[string]string, key string) error {
	if key == "" || key == "-" {
		return o.print(settings)
	}
	if value, ok := settings[key]; ok {
		return o.print(value)
	}
	return o.print(nil)
}

func render(format string, value any) (string, error) {
	if format == "json" {
		data, err := json.Marshal(value)
		return line(string(data)), err
	}
	if value == nil {
		return "", nil
	}
	if format == "smart" {
		switch value := value.(type) {
		case string:
			return line(value), nil
		case []string:
			return line(strings.Join(value, "\n")), nil
		case bool:
			if value {
				return "True\n", nil
			}
			return "False\n", nil
		}
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	err := encoder.Close()
	return text.String(), err
}

func line(text string) string {
	if text == "" {
		return ""
	}
	return text + "\n"
}
