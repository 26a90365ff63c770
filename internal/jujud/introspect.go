package jujud

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/cli/engineview"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/introspect"
	"github.com/grigri-dev/grigri/internal/machinelock"
	"github.com/grigri-dev/grigri/names"
)

// answerTimeout ends the wait for an agent that is frozen.
const answerTimeout = time.Minute

// inspection is one run of "jujud introspect".
type inspection struct {
	dataDir, agent string
	format, output string
	duration       time.Duration
	// nested names an engine that runs within the agent's own.
	nested string
	stdout io.Writer
	clock  clock.Clock
}

// topic is something that can be asked. One with no formats is a profile.
type topic struct {
	formats []string
	answer  func() (string, error)
}

// introspectCommand sets job once it has accepted its arguments.
func introspectCommand(job *func() error, stdout io.Writer) *cobra.Command {
	in := &inspection{stdout: stdout, clock: clock.WallClock}
	cmd := &cobra.Command{
		Use:   "introspect [engine [UNIT | MODEL-UUID] | lock | stats | goroutines | heap | cpu]",
		Short: "Look inside this machine's agent, even while the controller is down",
		Long: `Look inside this machine's agent, even while the controller is down.

  engine      its workers, or those of a unit or model that it runs (the default)
  lock        who holds the machine lock, and who waits for it
  stats       how many goroutines and descriptors it has, and the size of its heap
  goroutines  their stacks
  heap, cpu   profiles for "go tool pprof"`,
		Example: `  sudo jujud introspect
  sudo jujud introspect engine web/0 --format svg -o web.svg
  sudo jujud introspect cpu --duration 10s -o cpu.pprof`,
		RunE: func(_ *cobra.Command, args []string) error {
			chosen, err := in.parse(args)
			*job = func() error { return in.run(chosen) }
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&in.dataDir, "data-dir", agent.PathsUnder("/").DataDir, "the machine's data directory")
	flags.StringVar(&in.agent, "agent", "", "the agent's tag, such as unit-db-0 for a unit that runs as its own process")
	flags.StringVar(&in.format, "format", "", "json or yaml; for engine also "+strings.Join(engineview.Formats(), ", "))
	flags.StringVarP(&in.output, "output", "o", "", "write to this file")
	flags.DurationVar(&in.duration, "duration", 30*time.Second, "how long to profile the CPU")
	return cmd
}

func (in *inspection) parse(args []string) (topic, error) {
	topics := map[string]topic{
		"engine":     {append(engineview.Formats(), "json", "yaml"), in.engine},
		"lock":       {[]string{"tabular", "json", "yaml"}, in.lock},
		"stats":      {[]string{"yaml", "json"}, in.stats},
		"goroutines": {[]string{"text"}, func() (string, error) { return in.get(introspect.GoroutinesPath, 0) }},
		"heap":       {nil, func() (string, error) { return in.get(introspect.HeapPath, 0) }},
		"cpu": {nil, func() (string, error) {
			return in.get(introspect.CPUPath+"?duration="+in.duration.String(), in.duration)
		}},
	}
	name := "engine"
	if len(args) > 0 {
		name, args = args[0], args[1:]
	}
	if name == "engine" && len(args) > 0 {
		in.nested, args = args[0], args[1:]
	}
	chosen, ok := topics[name]
	_, tagErr := names.ParseTag(in.agent)
	switch {
	case !ok:
		return topic{}, errors.Errorf("cannot show %q: want one of %s", name, strings.Join(terminal.SortedKeys(topics), ", "))
	case len(args) > 0:
		return topic{}, errors.Errorf("unrecognized args: %q", args)
	case in.agent != "" && tagErr != nil:
		return topic{}, errors.Errorf("--agent needs a tag such as machine-0, not %q", in.agent)
	case in.duration <= 0 || in.duration > time.Hour:
		return topic{}, errors.Errorf("--duration needs a time such as 30s, of at most an hour, not %v", in.duration)
	case chosen.formats == nil && (in.format != "" || in.output == "" && terminal.Is(in.stdout)):
		return topic{}, errors.Errorf("cannot show a profile as text: save it with \"-o %s.pprof\"", name)
	case chosen.formats == nil:
		return chosen, nil
	}
	if in.format = cmp.Or(in.format, chosen.formats[0]); !slices.Contains(chosen.formats, in.format) {
		return topic{}, errors.Errorf("cannot show %s as %q: want one of %s", name, in.format, strings.Join(chosen.formats, ", "))
	}
	return chosen, nil
}

func (in *inspection) run(chosen topic) error {
	if err := in.chooseAgent(); err != nil {
		return err
	}
	text, err := chosen.answer()
	switch {
	case err != nil:
		return err
	case in.output != "":
		err = os.WriteFile(in.output, []byte(text), 0o600)
	default:
		_, err = io.WriteString(in.stdout, text)
	}
	return errors.Annotate(err, "cannot write the output")
}

// chooseAgent takes the machine's agent, unless another was named.
func (in *inspection) chooseAgent() error {
	entries, err := os.ReadDir(agent.BaseDir(in.dataDir))
	if errors.Is(err, os.ErrPermission) {
		return errors.Errorf("cannot find the agent: %v\nRun this as the agent's user, which on a real host is root.", err)
	}
	for _, entry := range entries {
		if _, err := names.ParseMachineTag(entry.Name()); entry.Name() == in.agent || in.agent == "" && err == nil {
			in.agent = entry.Name()
			return nil
		}
	}
	return errors.Errorf("cannot find %s in %s\nCheck --data-dir.", cmp.Or(in.agent, "a machine's agent"), agent.BaseDir(in.dataDir))
}

// get asks the agent a question that takes it as long as work to answer.
func (in *inspection) get(path string, work time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), work+answerTimeout)
	defer cancel()
	data, err := introspect.Get(ctx, filepath.Join(agent.BaseDir(in.dataDir), in.agent), path)
	return string(data), errors.Annotatef(err, "cannot ask agent %s", in.agent)
}

func (in *inspection) isData() bool { return in.format == "json" || in.format == "yaml" }

func (in *inspection) encode(value any) (string, error) {
	if in.format == "json" {
		return terminal.JSON(value)
	}
	return terminal.YAML(value)
}

func (in *inspection) engine() (string, error) {
	text, err := in.get(introspect.EnginePath, 0)
	if err != nil {
		return "", err
	}
	data := json.RawMessage(text)
	if in.nested != "" {
		if data, err = engineview.Nested(data, in.nested); err != nil {
			return "", err
		}
	}
	if in.isData() {
		return in.encode(data)
	}
	report, err := engineview.Parse(data)
	colour := in.output == "" && terminal.Is(in.stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return report.Render(in.format, cmp.Or(in.nested, in.agent), in.clock.Now(), colour), err
}

func (in *inspection) stats() (string, error) {
	text, err := in.get(introspect.StatsPath, 0)
	if err != nil {
		return "", err
	}
	return in.encode(json.RawMessage(text))
}

func (in *inspection) lock() (string, error) {
	queue, err := machinelock.New(in.dataDir, in.clock).Inspect()
	if err != nil {
		return "", err
	}
	if in.isData() {
		return in.encode(queue)
	}
	table := terminal.Table{Header: []string{"Who", "State", "For", "Purpose"}, Right: []string{"For"}}
	add := func(who machinelock.Holder, state string) {
		if who.Name == "" {
			table.Add(who.String(), state)
		} else {
			table.Add(who.Name, state, terminal.Span(in.clock.Now().Sub(who.Since)), who.Purpose)
		}
	}
	if queue.Holder != nil {
		add(*queue.Holder, "holding")
	}
	for _, waiter := range queue.Waiters {
		add(waiter, "waiting")
	}
	return cmp.Or(table.String(), "The machine lock is free.\n"), nil
}
