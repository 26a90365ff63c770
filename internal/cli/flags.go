package cli

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/names"
)

// parsedFlag is a flag whose value is checked as the command line is read.
type parsedFlag struct {
	text  string
	parse func(string) error
	// choices is set if there are few.
	choices []string
}

func (f *parsedFlag) String() string { return f.text }
func (f *parsedFlag) Type() string   { return "string" }

func (f *parsedFlag) Set(text string) error {
	f.text = text
	return f.parse(text)
}

// refuseFlags makes flags of Juju's say why they cannot be used, where they
// would otherwise be unknown.
func refuseFlags(cmd *cobra.Command, reason string, flags ...string) {
	for _, name := range flags {
		flag := cmd.Flags().VarPF(&parsedFlag{parse: func(string) error { return refusedFlag{name, reason} }}, name, "", "")
		// Whether it takes a value no longer matters.
		flag.Hidden, flag.NoOptDefVal = true, "true"
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if refused, ok := errors.AsType[refusedFlag](err); ok {
			return refused
		}
		return err
	})
}

type refusedFlag struct{ name, reason string }

func (f refusedFlag) Error() string { return "cannot use --" + f.name + ": " + f.reason }

func choiceFlag(cmd *cobra.Command, name, usage string, choices ...string) *string {
	flag := &parsedFlag{text: choices[0], choices: choices, parse: func(text string) error {
		if !slices.Contains(choices, text) {
			return errors.Errorf("want one of %s", strings.Join(choices, ", "))
		}
		return nil
	}}
	cmd.Flags().Var(flag, name, usage+": "+strings.Join(choices, ", "))
	return &flag.text
}

// countFlag is -n, which is at least one.
func countFlag(cmd *cobra.Command, name, usage string) *int {
	count := 1
	cmd.Flags().VarP(&parsedFlag{text: "1", parse: func(text string) (err error) {
		if count, err = strconv.Atoi(text); err != nil || count < 1 {
			return errors.New("want a whole number, 1 or more")
		}
		return nil
	}}, name, "n", usage)
	return &count
}

// constraintsFlag may be repeated.
func constraintsFlag(cmd *cobra.Command, name, usage string) *constraints.Value {
	var value constraints.Value
	var texts []string
	cmd.Flags().Var(&parsedFlag{parse: func(text string) (err error) {
		texts = append(texts, text)
		value, err = constraints.Parse(texts...)
		return err
	}}, name, usage)
	return &value
}

func baseFlag(cmd *cobra.Command, name, usage string) *charm.Base {
	var base charm.Base
	cmd.Flags().Var(&parsedFlag{parse: func(text string) (err error) {
		base, err = charm.ParseBase(text)
		return err
	}}, name, usage)
	return &base
}

// unitFlags says how many units to add, and where.
type unitFlags struct {
	count  *int
	to     *[]string
	attach *[]string
}

func addUnitFlags(cmd *cobra.Command) unitFlags {
	return unitFlags{
		attach: attachStorageFlag(cmd),
		count:  countFlag(cmd, "num-units", "The `number` of units to add"),
		to:     cmd.Flags().StringSlice("to", nil, "The `machines` for the first units, such as 0,1; the rest get new ones"),
	}
}

func (f unitFlags) check() error {
	if slices.Contains(*f.to, "") {
		return usageErrorf("cannot use --to: an item of the list is empty")
	}
	if len(*f.to) > *f.count {
		return usageErrorf("cannot place %d unit(s) on %d machines: add \"-n %[2]d\"", *f.count, len(*f.to))
	}
	return nil
}

func (f unitFlags) placements(model modelConn) []params.Placement {
	var placements []params.Placement
	for _, text := range *f.to {
		placements = append(placements, parsePlacement(text, model))
	}
	return placements
}

// parsePlacement reads a machine id, SCOPE:DIRECTIVE, a container type, or a directive for the provider.
func parsePlacement(text string, model modelConn) params.Placement {
	text = strings.TrimSpace(text)
	if names.IsValidMachine(text) {
		return params.Placement{Scope: params.MachineScope, Directive: text}
	}
	if scope, directive, ok := strings.Cut(text, ":"); ok || text == "lxd" || text == "kvm" {
		return params.Placement{Scope: scope, Directive: directive}
	}
	return params.Placement{Scope: model.ref.uuid, Directive: text}
}

// forceFlags says how a removal treats whatever will not go by itself.
type forceFlags struct {
	force, noWait bool
}

func addForceFlags(cmd *cobra.Command, usage string) *forceFlags {
	var f forceFlags
	cmd.Flags().BoolVar(&f.force, "force", false, usage)
	cmd.Flags().BoolVar(&f.noWait, "no-wait", false, "With --force, give hooks no time to finish")
	return &f
}

func (f *forceFlags) check() error {
	if f.noWait && !f.force {
		return usageErrorf("--no-wait without --force not valid")
	}
	return nil
}

// maxWait is how long a forced removal waits for hooks. It is nil, for the
// controller's default, unless --no-wait or a limit says otherwise.
func (f *forceFlags) maxWait(limit time.Duration) *time.Duration {
	switch {
	case f.force && f.noWait:
		return new(time.Duration)
	case f.force && limit > 0:
		return &limit
	}
	return nil
}

// entityKind checks the names that users give to one kind of thing.
type entityKind struct {
	noun, example string
	valid         func(string) bool
	tag           func(string) names.Tag
}

var (
	applicationKind = entityKind{"application", "web", names.IsValidApplication, func(id string) names.Tag { return names.NewApplicationTag(id) }}
	unitKind        = entityKind{"unit", "web/0", names.IsValidUnit, func(id string) names.Tag { return names.NewUnitTag(id) }}
	machineKind     = entityKind{"machine", "0", names.IsValidMachine, func(id string) names.Tag { return names.NewMachineTag(id) }}
)

func (k entityKind) check(ids ...string) error {
	for _, id := range ids {
		if !k.valid(id) {
			return usageErrorf("invalid %s name %q: want one such as %s", k.noun, id, k.example)
		}
	}
	return nil
}
