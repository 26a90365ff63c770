package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/names"
)

// removal is a request to remove units, applications or machines.
type removal struct {
	tags          []string
	force, dryRun bool
	maxWait       *time.Duration
}

// removeFunc makes the request, and returns a result for each tag.
type removeFunc func(context.Context, modelConn, removal) ([]params.DestroyResult, error)

// asRemoval makes cmd remove the entities that its arguments name, after it has
// shown what would go and asked.
func (inv *invocation) asRemoval(cmd *cobra.Command, kind entityKind, forceUsage string, remove removeFunc) *cobra.Command {
	cmd.Args = positional(kind.noun + "+")
	force := addForceFlags(cmd, forceUsage)
	noPrompt := noPromptFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "Show what would be removed, and remove nothing")

	return inv.onModel(cmd, func(ids []string) (modelAction, error) {
		if err := cmp.Or(kind.check(ids...), force.check()); err != nil {
			return nil, err
		}
		request := removal{force: force.force, maxWait: force.maxWait(0)}
		for _, id := range ids {
			request.tags = append(request.tags, kind.tag(id).String())
		}
		return func(ctx context.Context, model modelConn) error {
			var accepted []string
			run := func(dryRun bool) (string, error) {
				request.dryRun = dryRun
				results, err := remove(ctx, model, request)
				if err != nil {
					return "", err
				}
				for i, result := range results {
					if result.Error == nil && !dryRun && !request.force {
						accepted = append(accepted, ids[i])
					}
				}
				return describeRemoval(kind, ids, results)
			}
			defer func() { inv.reportHoldUps(ctx, model, accepted...) }()
			if *dryRun || *noPrompt {
				plan, err := run(*dryRun)
				return cmp.Or(inv.print(plan), err)
			}
			plan, err := run(true)
			if err != nil {
				return err
			}
			inv.warnf("This command will perform the following actions:\n%s", plan)
			if err := inv.confirm(); err != nil {
				return err
			}
			_, err = run(false)
			return err
		}, nil
	})
}

// describeRemoval lists what goes, and returns the errors of what does not.
func describeRemoval(kind entityKind, ids []string, results []params.DestroyResult) (string, error) {
	var plan strings.Builder
	var failures []error
	for i, result := range results {
		if result.Error != nil {
			failures = append(failures, result.Error)
			continue
		}
		fmt.Fprintf(&plan, "will remove %s %s\n", kind.noun, ids[i])
		if result.Info != nil {
			describeLosses(&plan, ids[i], *result.Info)
		}
	}
	return terminal.Text(plan.String()), errors.Join(failures...)
}

// describeLosses lists what goes with the entity that has the given id.
func describeLosses(plan *strings.Builder, id string, info params.DestroyInfo) {
	for _, unit := range info.DestroyedUnits {
		if tag, err := names.ParseUnitTag(unit.Tag); err == nil && tag.Id() != id {
			fmt.Fprintf(plan, "- will remove unit %s\n", tag.Id())
		}
	}
	plan.WriteString(describeStorage("remove", info.DestroyedStorage) + describeStorage("detach", info.DetachedStorage))
	if info.Replaced {
		describeReplacement(plan, id, "its place")
	}
	for _, container := range info.DestroyedContainers {
		if container.Info != nil {
			fmt.Fprintf(plan, "- will remove container %s\n", container.Info.MachineID)
			describeLosses(plan, container.Info.MachineID, *container.Info)
		}
	}
	for _, unit := range info.ReplacedUnits {
		if tag, err := names.ParseUnitTag(unit.Tag); err == nil {
			describeReplacement(plan, tag.Id(), "place of "+tag.Id())
		}
	}
}

func describeReplacement(plan *strings.Builder, unit, place string) {
	application, _, _ := strings.Cut(unit, "/")
	fmt.Fprintf(plan, "- will add a unit in %s, unless you lower the minimum with \"grigri set-min-units %s N\"\n", place, application)
}
