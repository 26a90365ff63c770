package cli

import (
	"context"
	stderrors "errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/names"
)

// applicationView is an application as Juju prints it.
type applicationView struct {
	Charm            string                            `json:"charm"`
	Base             string                            `json:"base,omitempty"`
	Channel          string                            `json:"channel,omitempty"`
	Constraints      constraints.Value                 `json:"constraints"`
	Principal        bool                              `json:"principal"`
	Exposed          bool                              `json:"exposed"`
	ExposedEndpoints map[string]params.ExposedEndpoint `json:"exposed-endpoints,omitempty"`
	Remote           bool                              `json:"remote"`
	Life             life.Value                        `json:"life,omitempty"`
	EndpointBindings map[string]string                 `json:"endpoint-bindings,omitempty"`
	MinUnits         int                               `json:"min-units,omitempty"`
}

func showApplicationCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-application APPLICATION...",
		Short:   "Show applications' charms, constraints, exposure and bindings",
		Example: "  grigri show-application web db --format json",
		Args:    positional("application+"),
	}
	out := inv.addOutput(cmd, formatYAML, formatJSON)
	return inv.onModel(cmd, func(applications []string) (modelAction, error) {
		if err := applicationKind.check(applications...); err != nil {
			return nil, err
		}
		var tags []names.ApplicationTag
		for _, application := range applications {
			tags = append(tags, names.NewApplicationTag(application))
		}
		return func(ctx context.Context, model modelConn) error {
			results, err := model.ApplicationsInfo(ctx, tags...)
			failures, views := []error{err}, map[string]applicationView{}
			for i, result := range results {
				if result.Error != nil {
					failures = append(failures, result.Error)
				} else if result.Result != nil {
					views[applications[i]] = viewApplication(*result.Result)
				}
			}
			if err := stderrors.Join(failures...); err != nil {
				return err
			}
			return out.write(views, nil)
		}, nil
	})
}

func viewApplication(a params.ApplicationResult) applicationView {
	return applicationView{
		Charm: a.Charm, Base: baseName(a.Base), Channel: a.Channel, Constraints: a.Constraints, Principal: a.Principal, Exposed: a.Exposed,
		ExposedEndpoints: a.ExposedEndpoints, Remote: a.Remote, Life: a.Life, EndpointBindings: a.EndpointBindings, MinUnits: a.MinUnits,
	}
}

// baseName is such as ubuntu@24.04, or empty for the zero Base.
func baseName(base params.Base) string {
	if base.Name == "" {
		return ""
	}
	return base.Name + "@" + strings.TrimSuffix(base.Channel, "/stable")
}
