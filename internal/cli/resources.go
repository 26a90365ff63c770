package cli

import (
	"context"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/names"
)

// shownResource has the keys of Juju's output.
type shownResource struct {
	ID          string    `json:"resourceid"`
	Application string    `json:"applicationId"`
	Name        string    `json:"name"`
	Type        string    `json:"type"`
	Path        string    `json:"path"`
	Description string    `json:"description,omitempty"`
	Revision    string    `json:"revision"`
	Fingerprint string    `json:"fingerprint"`
	Size        int64     `json:"size"`
	Origin      string    `json:"origin"`
	Used        bool      `json:"used"`
	Timestamp   time.Time `json:"timestamp,omitzero"`
	Username    string    `json:"username,omitempty"`
}

// resourceDetail compares what a unit has with what its application has.
type resourceDetail struct {
	UnitID   string        `json:"unitID"`
	Unit     shownResource `json:"unit"`
	Expected shownResource `json:"expected"`
}

// held is the unit's revision. Two uploads in one minute have the same, so it tells those apart.
func (d resourceDetail) held() string {
	if d.Unit.Revision == d.Expected.Revision && d.Unit.Fingerprint != d.Expected.Fingerprint {
		return d.Unit.Revision + " (older)"
	}
	return d.Unit.Revision
}

func resourcesCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resources (APPLICATION | UNIT)",
		Short: "List an application's resources, or those that a unit has fetched",
		Example: `  grigri resources web
  grigri resources web --details
  grigri resources web/0 --format json`,
		Args: positional("application or unit"),
	}
	details := cmd.Flags().Bool("details", false, "Compare what each unit has with what the application has")
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		application, _, isUnit := strings.Cut(args[0], "/")
		kind := applicationKind
		if isUnit {
			kind = unitKind
		}
		return func(ctx context.Context, model modelConn) error {
			result, err := model.ListResources(ctx, names.NewApplicationTag(application))
			if err != nil {
				return err
			}
			if isUnit {
				tag := unitKind.tag(args[0]).String()
				result.UnitResources = slices.DeleteFunc(result.UnitResources, func(u params.UnitResources) bool { return u.Tag != tag })
				if len(result.UnitResources) == 0 {
					return errors.Errorf("unit %q not found", args[0])
				}
			}
			value, table, err := showResources(result, isUnit, *details)
			if err != nil {
				return err
			}
			return out.write(value, func() string {
				if len(result.Resources) == 0 {
					inv.infof("No resources to display.")
				}
				return table.String()
			})
		}, kind.check(args[0])
	})
}

func showResources(result params.ResourcesResult, isUnit, details bool) (value any, _ *terminal.Table, _ error) {
	shown := []shownResource{}
	if !isUnit && !details {
		table := &terminal.Table{Header: []string{"Resource", "Supplied by", "Revision"}}
		for _, resource := range result.Resources {
			r := showResource(resource)
			supplier := r.Origin
			if r.Origin == params.ResourceOriginUpload && r.Used {
				supplier = r.Username
			}
			shown = append(shown, r)
			table.Add(r.Name, supplier, r.Revision)
		}
		return map[string][]shownResource{"resources": shown}, table, nil
	}

	compared := []resourceDetail{}
	brief := &terminal.Table{Header: []string{"Resource", "Revision"}}
	full := &terminal.Table{Header: []string{"Unit", "Resource", "Revision", "Expected"}}
	for _, unit := range result.UnitResources {
		tag, err := names.ParseUnitTag(unit.Tag)
		if err != nil {
			return nil, nil, errors.Trace(err)
		}
		for _, expected := range result.Resources {
			d := resourceDetail{UnitID: tag.Id(), Unit: showResource(fetched(unit, expected)), Expected: showResource(expected)}
			shown, compared = append(shown, d.Unit), append(compared, d)
			brief.Add(expected.Name, d.Unit.Revision)
			full.Add(d.UnitID, expected.Name, d.held(), d.Expected.Revision)
		}
	}
	switch {
	case !details:
		return shown, brief, nil
	case isUnit:
		return compared, full, nil
	}
	return map[string][]resourceDetail{"resources": compared}, full, nil
}

// fetched returns the unit's copy of a resource, which has no content if it has none.
func fetched(unit params.UnitResources, expected params.Resource) params.Resource {
	for _, resource := range unit.Resources {
		if resource.Name == expected.Name {
			return resource
		}
	}
	expected.Fingerprint, expected.Size, expected.Username, expected.Timestamp = nil, 0, "", time.Time{}
	return expected
}

func showResource(r params.Resource) shownResource {
	shown := shownResource{
		ID: r.ID, Application: r.Application, Name: r.Name, Type: r.Type, Path: r.Path, Description: r.Description,
		Revision: "-", Fingerprint: hex.EncodeToString(r.Fingerprint), Size: r.Size, Origin: r.Origin,
		Used: !r.Timestamp.IsZero(), Timestamp: r.Timestamp, Username: r.Username,
	}
	if shown.Used && r.Origin == params.ResourceOriginStore {
		shown.Revision = strconv.Itoa(r.Revision)
	} else if shown.Used {
		shown.Revision = r.Timestamp.UTC().Format("2006-01-02T15:04")
	}
	return shown
}
