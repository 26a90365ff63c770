package cli

import (
	"encoding/json"
	"os"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

const (
	formatJSON    = "json"
	formatYAML    = "yaml"
	formatTabular = "tabular"
)

// output is a command's --format and --output.
type output struct {
	inv          *invocation
	format, path *string
}

// addOutput offers the formats, of which the first is the default.
func (inv *invocation) addOutput(cmd *cobra.Command, formats ...string) output {
	return output{
		inv:    inv,
		format: choiceFlag(cmd, "format", "The output's `format`", formats...),
		path:   cmd.Flags().StringP("output", "o", "", "Write the output to a `file`"),
	}
}

// write prints value as JSON or YAML, going by its json tags in both. For any
// other format it prints what forPeople returns.
func (o output) write(value any, forPeople func() string) error {
	var text string
	var err error
	switch *o.format {
	case formatJSON:
		text, err = terminal.JSON(value)
	case formatYAML:
		text, err = terminal.YAML(value)
	default:
		text = forPeople()
	}
	if err != nil {
		return errors.Annotatef(err, "cannot write the output as %s", *o.format)
	}
	if *o.path != "" {
		return errors.Annotate(os.WriteFile(*o.path, []byte(text), 0o600), "cannot write the output")
	}
	return o.inv.print(text)
}

// writeValue prints one value of a setting, bare whatever the format, as Juju does.
func (o output) writeValue(value string) error { return o.writeExact(value + "\n") }

func (o output) writeExact(data string) error {
	if *o.path != "" {
		return errors.Annotate(os.WriteFile(*o.path, []byte(data), 0o600), "cannot write the output")
	}
	return o.inv.printExact(data)
}

// addColour adds --color and --no-color, and returns whether to use colour.
func (inv *invocation) addColour(cmd *cobra.Command) func() bool {
	always := cmd.Flags().Bool("color", false, "Use colour even if the output is not a terminal")
	never := cmd.Flags().Bool("no-color", false, "Use no colour")
	return func() bool {
		fits := !cmd.Flags().Changed("output") && terminal.Is(inv.Stdout) && inv.Getenv("NO_COLOR") == "" && inv.Getenv("TERM") != "dumb"
		inv.stdout.Colour = !*never && (*always || fits)
		return inv.stdout.Colour
	}
}

// plainValue shows a JSON value as a shell script wants it: text without quotes, and null as nothing.
func plainValue(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}
