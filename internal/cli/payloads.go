package cli

import (
	"context"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/names"
)

// shownPayload has the keys of Juju's output.
type shownPayload struct {
	Unit    string   `json:"unit"`
	Machine string   `json:"machine"`
	ID      string   `json:"id"`
	Type    string   `json:"type"`
	Class   string   `json:"payload-class"`
	Tags    []string `json:"tags,omitempty"`
	Status  string   `json:"status"`
}

func payloadsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "payloads [PATTERN...]",
		Short: "List the processes and containers that charms have registered",
		Long: `List the processes and containers that charms have registered.

A pattern is a whole unit name, machine id, class, type, id, status or tag.`,
		Example: `  grigri payloads
  grigri payloads web/0 stopped --format json`,
	}
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	return inv.onModel(cmd, func(patterns []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			payloads, err := model.Payloads(ctx, patterns...)
			if err != nil {
				return err
			}
			shown := []shownPayload{}
			table := terminal.Table{Header: []string{"Unit", "Machine", "Payload class", "Status", "Type", "Id", "Tags"}}
			for _, p := range payloads {
				unit, err := names.ParseUnitTag(p.Unit)
				if err != nil {
					return errors.Trace(err)
				}
				machine, err := names.ParseMachineTag(p.Machine)
				if err != nil {
					return errors.Trace(err)
				}
				shown = append(shown, shownPayload{unit.Id(), machine.Id(), p.ID, p.Type, p.Class, p.Labels, p.Status})
				table.Add(unit.Id(), machine.Id(), p.Class, p.Status, p.Type, p.ID, strings.Join(p.Labels, " "))
			}
			return out.write(shown, func() string {
				if len(shown) == 0 {
					inv.infof("No payloads to display.")
					return ""
				}
				return table.String()
			})
		}, nil
	})
}
