package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/names"
)

const defaultBacklog = 10

func debugLogCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "debug-log",
		Short: "Show the log of a model's agents and charms",
		Long: `Show the log of a model's agents and charms.

On a terminal it shows the last 10 lines and waits for more. Anywhere else it
exits at the end of the log, unless given --tail. What the agents record is set
by the model's logging-config.

A line must match one value of each kind of --include, and no --exclude. What
charms log or print has the label logger-tags=charm.`,
		Example: `  grigri debug-log
  grigri debug-log --replay --no-tail --include web/0 --level WARNING`,
		Args: positional(),
	}
	reader := &logReader{inv: inv, out: inv.Stdout}
	filter, style := &reader.filter, &reader.style
	flags := cmd.Flags()
	lines := flags.Uint32P("lines", "n", defaultBacklog, "Start this `many` lines before the end")
	limit := flags.Uint32("limit", 0, "Show this `many` of the last lines, or of the first with --replay, and exit; 0 for all")
	flags.BoolVar(&filter.Replay, "replay", false, "Start at the beginning of the log")
	flags.BoolVar(&filter.NoTail, "no-tail", false, "Exit at the end of the log")
	tail := flags.Bool("tail", false, "Wait for more at the end of the log")
	flags.VarP(&parsedFlag{parse: func(text string) error {
		var ok bool
		if filter.Level, ok = loggo.ParseLevel(text); !ok {
			return errors.New("want one of TRACE, DEBUG, INFO, WARNING, ERROR")
		}
		return nil
	}}, "level", "l", "The mildest `level` to show")
	include := flags.StringArrayP("include", "i", nil, "Show only this `entity`: a machine, unit or application")
	exclude := flags.StringArrayP("exclude", "x", nil, "Leave out this `entity`")
	flags.StringArrayVar(&filter.IncludeModule, "include-module", nil, "Show only this `module` and those below it")
	flags.StringArrayVar(&filter.ExcludeModule, "exclude-module", nil, "Leave out this `module` and those below it")
	labelsFlag(cmd, &filter.IncludeLabel, "include", "Show only lines with one of these `labels`")
	labelsFlag(cmd, &filter.ExcludeLabel, "exclude", "Leave out lines with any of these `labels`")
	flags.BoolVar(&style.model, "firehose", false, "Show every model that you can read now; limits apply to each")
	flags.BoolVar(&reader.retry, "retry", false, "Carry on after the controller has been away")
	flags.DurationVar(&reader.retryDelay, "retry-delay", redialDelay, "The `time` between attempts, with --retry")
	path := flags.StringP("output", "o", "", "Write the log to a `file`")
	flags.BoolVar(&style.date, "date", false, "Show dates")
	flags.BoolVar(&style.milliseconds, "ms", false, "Show times to the millisecond")
	flags.BoolVar(&style.utc, "utc", false, "Show times in UTC")
	flags.BoolVar(&style.location, "location", false, "Show the source file and line")
	format := choiceFlag(cmd, "format", "The output's `format`", "text", formatJSON)
	colour := inv.addColour(cmd)

	model := modelFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		for _, pair := range [][2]string{{"tail", "no-tail"}, {"tail", "limit"}, {"lines", "limit"}, {"lines", "replay"}} {
			if flags.Changed(pair[0]) && flags.Changed(pair[1]) {
				return usageErrorf("setting --%s and --%s not valid", pair[0], pair[1])
			}
		}
		if reader.retryDelay <= 0 {
			return usageErrorf("cannot use --retry-delay %v: want a time such as 1s", reader.retryDelay)
		}
		filter.IncludeEntity, filter.ExcludeEntity = entityPatterns(*include), entityPatterns(*exclude)
		filter.NoTail = filter.NoTail || flags.Changed("limit") || !*tail && (*path != "" || !terminal.Is(inv.Stdout))
		switch {
		case filter.Replay:
			filter.MaxLines = int(*limit)
		case flags.Changed("limit"):
			filter.Replay, filter.Backlog, filter.MaxLines = *limit == 0, int(*limit), int(*limit)
		default:
			filter.Backlog = int(*lines)
		}
		style.json, style.colour = *format == formatJSON, colour()
		return reader.run(cmd.Context(), *model, *path)
	}
	return cmd
}

func (r *logReader) run(ctx context.Context, model, path string) error {
	ref, err := r.inv.model(ctx, model)
	if err != nil {
		return err
	}
	if path != "" {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return errors.Annotate(err, "cannot write the output")
		}
		defer file.Close()
		r.out = file
	}
	if r.style.model {
		err = r.showAll(ctx, ref.controller.Name)
	} else {
		err = r.show(ctx, ref)
	}
	if ctx.Err() != nil && !r.filter.NoTail {
		// An interrupt is the way to end a tail.
		return nil
	}
	return err
}

// labelsFlag takes labels as Juju 3.6 spells them, and by its older flag as bare words.
func labelsFlag(cmd *cobra.Command, labels *[]string, verb, usage string) {
	flag := &parsedFlag{parse: func(text string) error {
		for label := range strings.SplitSeq(text, ",") {
			*labels = append(*labels, strings.TrimPrefix(strings.TrimSpace(label), "logger-tags="))
		}
		return nil
	}}
	cmd.Flags().Var(flag, verb+"-labels", usage)
	cmd.Flags().VarPF(flag, verb+"-label", "", "").Hidden = true
}

// entityPatterns turns the names that people use into patterns of tags.
func entityPatterns(entities []string) []string {
	var patterns []string
	for _, entity := range entities {
		switch {
		case strings.IndexAny(entity, "0123456789") == 0:
			entity = "machine-" + strings.ReplaceAll(entity, "/", "-")
		case strings.Contains(entity, "/"):
			entity = "unit-" + strings.ReplaceAll(entity, "/", "-")
		case names.IsValidApplication(entity):
			// The digit keeps web from matching the units of web-db.
			entity = "unit-" + entity + "-[0-9]*"
		}
		patterns = append(patterns, entity)
	}
	return patterns
}

type logStyle struct {
	model, json, colour               bool
	date, milliseconds, utc, location bool
}

func (s logStyle) format(model modelRef, m params.LogMessage) (string, error) {
	when := m.Timestamp.Local()
	if s.utc {
		when = when.UTC()
	}
	if s.json {
		return terminal.JSON(struct {
			Model    string    `json:"model-uuid"`
			Time     time.Time `json:"timestamp"`
			Entity   string    `json:"entity"`
			Level    string    `json:"level"`
			Module   string    `json:"module"`
			Location string    `json:"location"`
			Message  string    `json:"message"`
			Labels   []string  `json:"labels,omitempty"`
		}{model.uuid, when, m.Entity, m.Severity, m.Module, m.Location, m.Message, m.Labels})
	}
	layout := time.TimeOnly
	if s.date {
		layout = time.DateTime
	}
	if s.milliseconds {
		layout += ".000"
	}
	level, source := terminal.Line(m.Severity), m.Module
	if s.colour {
		level = map[string]terminal.Colour{"WARNING": terminal.Pending, "ERROR": terminal.Bad, "CRITICAL": terminal.Bad}[level].Paint(level)
	}
	if s.model {
		m.Entity = model.name + ": " + m.Entity
	}
	if s.location {
		source += " " + m.Location
	}
	return fmt.Sprintf("%s: %s %s %s %s\n", terminal.Line(m.Entity), when.Format(layout), level, terminal.Line(source),
		terminal.Text(strings.TrimRight(m.Message, "\r\n"))), nil
}
