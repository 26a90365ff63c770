package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/cli/waitfor"
	"github.com/grigri-dev/grigri/internal/cli/whyview"
)

const (
	errTimedOut = errors.ConstError("timed out")
	// explainTimeout bounds the question that follows a time-out.
	explainTimeout = time.Minute
)

const queryHelp = `A query compares fields, "text", numbers, true and false with ==, !=, <, <=, >
and >=, and joins conditions with &&, || and !. Its functions are len(LIST),
startsWith(TEXT, START), endsWith(TEXT, END), print(VALUE) and
forEach(LIST, x => CONDITION), which is false for an empty list.

What does not exist is waited for, and meanwhile meets only life=="dead". The
wait outlasts a controller's restart. When time is up it says why, and exits 1.`

func waitForCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait-for (model | application | unit | machine)",
		Short: "Wait until a model, application, unit or machine reaches a state",
		Long:  "Wait until a model, application, unit or machine reaches a state.\n\n" + queryHelp,
		Example: `  grigri wait-for application web
  grigri wait-for unit web/0 --timeout 2m`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usageErrorf("want model, application, unit or machine") },
	}
	cmd.AddCommand(
		inv.waitForKind(waitfor.Model, nil, "available", `dev --query 'forEach(applications, app => app.status=="active")'`),
		inv.waitForKind(waitfor.Application, applicationKind.check, "active", `web --query 'len(units)==3 && status=="active"'`),
		inv.waitForKind(waitfor.Unit, unitKind.check, "active", `web/0 --query 'agent-status=="idle"'`),
		inv.waitForKind(waitfor.Machine, machineKind.check, "started", `0 --timeout 5m`),
	)
	return cmd
}

func (inv *invocation) waitForKind(kind waitfor.Kind, checkName func(...string) error, usual, example string) *cobra.Command {
	cmd := &cobra.Command{
		Use:     fmt.Sprintf("%s %s", kind, strings.ToUpper(string(kind))),
		Short:   fmt.Sprintf("Wait until the %s reaches a state", kind),
		Example: fmt.Sprintf("  grigri wait-for %s %s", kind, example),
		Args:    positional(string(kind)),
	}
	cmd.Long = cmd.Short + ".\n\n" + queryHelp + "\n\nFields:"
	for line := range slices.Chunk(waitfor.Fields(kind), 4) {
		cmd.Long += "\n  " + strings.Join(line, "  ")
	}
	statusField, model := "status", new(string)
	if kind == waitfor.Unit {
		statusField = "workload-status"
	}
	if kind != waitfor.Model {
		model = modelFlag(cmd)
	}
	text := cmd.Flags().String("query", fmt.Sprintf(`life=="alive" && %s==%q`, statusField, usual), "The `goal` to wait for")
	timeout := cmd.Flags().Duration("timeout", 10*time.Minute, "How `long` to wait; 0 looks only once")
	summary := cmd.Flags().Bool("summary", true, "At the end, show the fields that the query read")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		w := &wait{inv: inv, kind: kind, name: args[0]}
		if kind == waitfor.Model {
			*model = w.name
		} else if err := checkName(w.name); err != nil {
			return err
		}
		if *timeout < 0 {
			return usageErrorf("cannot use --timeout %v: want a time such as 5m", *timeout)
		}
		if w.query, err = waitfor.Compile(kind, *text); err != nil {
			return usageError(err)
		}
		for _, warning := range w.query.Warnings {
			inv.warnf("%s", warning)
		}
		if w.model, err = inv.model(cmd.Context(), *model); err != nil {
			return err
		}
		err = w.run(cmd.Context(), *timeout)
		if *summary && w.outcome != nil {
			if err := w.summarise(); err != nil {
				return err
			}
		}
		if errors.Is(err, errTimedOut) {
			w.explain(cmd.Context())
			return errors.Errorf("timed out after %v waiting for %s to meet %s", *timeout, w, *text)
		}
		return errors.Annotatef(err, "cannot wait for %s", w)
	}
	return cmd
}

// wait is one run of wait-for.
type wait struct {
	inv   *invocation
	model modelRef
	kind  waitfor.Kind
	name  string
	query *waitfor.Query
	// outcome is the latest, and nil until the model has been seen.
	outcome *waitfor.Outcome
}

func (w *wait) String() string { return string(w.kind) + " " + w.name }

// run always tries to look once, however short the time.
func (w *wait) run(ctx context.Context, timeout time.Duration) error {
	limited, expire := context.WithCancelCause(ctx)
	defer expire(nil)
	defer w.inv.Clock.AfterFunc(timeout, func() { expire(errTimedOut) }).Stop()
	for look := ctx; ; look = limited {
		err := w.follow(look, limited)
		if errors.Is(err, errors.NotFound) || params.ErrCode(err) == params.CodeModelNotFound {
			if w.kind != waitfor.Model && w.outcome == nil {
				return err
			}
			if over, err := w.check(new(waitfor.Picture)); over {
				return err
			}
		} else if isPassing(err) {
			w.inv.doing("Waiting for controller %s to answer", w.model.controller.Name)
		} else if err == nil || limited.Err() == nil {
			return err
		}
		if w.inv.pause(limited, redialDelay) != nil {
			return context.Cause(limited)
		}
	}
}

// follow takes its first look within one context, and waits for changes within the other.
func (w *wait) follow(look, changes context.Context) error {
	model, err := w.inv.dialModel(look, w.model.String())
	if err != nil {
		return err
	}
	defer model.Close()
	watcher, err := model.WatchAll(look)
	if err != nil {
		return err
	}
	var picture waitfor.Picture
	for ctx := look; ; ctx = changes {
		deltas, err := watcher.Next(ctx)
		if err != nil {
			return err
		}
		picture.Apply(deltas)
		if over, err := w.check(&picture); over {
			return err
		}
	}
}

func (w *wait) check(picture *waitfor.Picture) (over bool, _ error) {
	before, now := w.outcome, w.query.Check(picture, w.name)
	w.outcome = &now
	if before == nil || !slices.Equal(before.Printed, now.Printed) {
		for _, line := range now.Printed {
			w.inv.progress.Printf("%s", line)
		}
	}
	switch {
	case now.Met && !now.Exists && before == nil:
		// It cannot be an error: a removal may end before the wait for it begins.
		w.inv.warnf("there is no %s, which counts as dead; unless it has been removed, check the name", w)
	case now.Met && !now.Exists:
		w.inv.infof("There is no %s any more.", w)
	case !now.Exists && before != nil && before.Exists:
		return true, errors.New("it has been removed")
	case !now.Met:
		w.inv.doing("Waiting for %s: %s", w, now)
	}
	return now.Met, nil
}

func (w *wait) summarise() error {
	text, err := terminal.YAML(w.outcome.Summary())
	if err != nil {
		return errors.Trace(err)
	}
	return w.inv.print(text)
}

// explain prints what "grigri why" would.
func (w *wait) explain(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer w.inv.Clock.AfterFunc(explainTimeout, cancel).Stop()
	var subjects []string
	if w.kind != waitfor.Model {
		subjects = []string{w.name}
	}
	var explanation params.Explanation
	model, err := w.inv.dialModel(ctx, w.model.String())
	if err == nil {
		defer model.Close()
		explanation, err = w.inv.explain(ctx, model, subjects...)
	}
	if isOutage(err) {
		explanation, err = w.inv.aimRemedies(ctx, w.model, explainOutage(w.model.controller, err, w.inv.Clock.Now())), nil
	}
	switch {
	case len(explanation.Missing) > 0 || errors.Is(err, errors.NotFound):
		w.inv.progress.Printf("There is no %s.", w)
	case err != nil:
		w.inv.warnf("cannot ask why: %v", err)
	case len(explanation.Causes) == 0:
		w.inv.progress.Printf("Nothing holds up %s, so it may have settled in a state that the query does not allow.", w)
	default:
		w.inv.progress.Printf("%s", whyview.Text(explanation))
	}
}
