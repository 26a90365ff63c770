package cli

import (
	"cmp"
	"context"
	stderrors "errors"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/names"
)

// unitView is a unit as Juju prints it. Clients require the keys that are never omitted.
type unitView struct {
	WorkloadVersion string         `json:"workload-version,omitempty"`
	Machine         string         `json:"machine,omitempty"`
	OpenedPorts     []string       `json:"opened-ports"`
	PublicAddress   string         `json:"public-address,omitempty"`
	Charm           string         `json:"charm"`
	Leader          bool           `json:"leader"`
	Life            life.Value     `json:"life,omitempty"`
	Relations       []relationView `json:"relation-info,omitempty"`
}

type relationView struct {
	ID              int                    `json:"relation-id"`
	Endpoint        string                 `json:"endpoint"`
	RelatedEndpoint string                 `json:"related-endpoint"`
	ApplicationData map[string]string      `json:"application-data"`
	LocalUnit       *databagView           `json:"local-unit,omitempty"`
	RelatedUnits    map[string]databagView `json:"related-units,omitempty"`
}

type databagView struct {
	InScope bool              `json:"in-scope"`
	Data    map[string]string `json:"data"`
}

// relationFilter is the part of a unit's relations that is asked for.
type relationFilter struct {
	endpoint, relatedUnit string
	applicationOnly       bool
}

func showUnitCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-unit UNIT...",
		Short: "Show units' details, and the data in their relations",
		Long: `Show units' details, and the data in their relations.

In each relation, application-data is the other application's databag, local-unit
the unit's own, and related-units those of its counterparts.`,
		Example: `  grigri show-unit web/0 web/1
  grigri show-unit web/0 --endpoint db --related-unit db/0 --format json`,
		Args: positional("unit+"),
	}
	out := inv.addOutput(cmd, formatYAML, formatJSON)
	var filter relationFilter
	cmd.Flags().StringVar(&filter.endpoint, "endpoint", "", "Show only the relations of this `endpoint`")
	cmd.Flags().StringVar(&filter.relatedUnit, "related-unit", "", "Of the related units, show only this `unit`")
	cmd.Flags().BoolVar(&filter.applicationOnly, "app", false, "Show only the applications' databags")

	return inv.onModel(cmd, func(units []string) (modelAction, error) {
		if err := cmp.Or(unitKind.check(units...), unitKind.check(cmp.Or(filter.relatedUnit, units[0]))); err != nil {
			return nil, err
		}
		var tags []names.UnitTag
		for _, unit := range units {
			tags = append(tags, names.NewUnitTag(unit))
		}
		return func(ctx context.Context, model modelConn) error {
			results, err := model.UnitsInfo(ctx, tags...)
			failures, views := []error{err}, map[string]unitView{}
			for i, result := range results {
				if result.Error != nil {
					failures = append(failures, result.Error)
				} else if result.Result != nil {
					views[units[i]] = filter.view(units[i], *result.Result)
				}
			}
			if err := stderrors.Join(failures...); err != nil {
				return err
			}
			return out.write(views, nil)
		}, nil
	})
}

func (f relationFilter) view(name string, unit params.UnitResult) unitView {
	view := unitView{
		WorkloadVersion: unit.WorkloadVersion, Machine: unit.Machine, OpenedPorts: append([]string{}, unit.OpenedPorts...),
		PublicAddress: unit.PublicAddress, Charm: unit.Charm, Leader: unit.Leader, Life: unit.Life,
	}
	for _, relation := range unit.RelationData {
		_, related := relation.UnitRelationData[f.relatedUnit]
		if f.endpoint != "" && f.endpoint != relation.Endpoint || f.relatedUnit != "" && !related {
			continue
		}
		shown := relationView{
			ID: relation.RelationID, Endpoint: relation.Endpoint, RelatedEndpoint: relation.RelatedEndpoint,
			ApplicationData: relation.ApplicationData, RelatedUnits: map[string]databagView{},
		}
		for owner, data := range relation.UnitRelationData {
			switch databag := (databagView{data.InScope, data.UnitData}); {
			case f.applicationOnly:
			case owner == name:
				shown.LocalUnit = &databag
			case f.relatedUnit == "" || f.relatedUnit == owner:
				shown.RelatedUnits[owner] = databag
			}
		}
		view.Relations = append(view.Relations, shown)
	}
	return view
}
