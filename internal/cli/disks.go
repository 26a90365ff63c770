package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

func disksCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "disks [MACHINE...]",
		Short: "List the block devices of machines",
		Example: `  grigri disks
  grigri disks 2 --format json`,
	}
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	return inv.onModel(cmd, func(ids []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			disks, err := model.Disks(ctx)
			if err != nil {
				return err
			}
			for _, id := range ids {
				if _, ok := disks[id]; !ok {
					return errors.Errorf("machine %s not found", id)
				}
			}
			maps.DeleteFunc(disks, func(id string, found []params.Disk) bool {
				return len(found) == 0 || len(ids) > 0 && !slices.Contains(ids, id)
			})
			return out.write(disks, func() string {
				if len(disks) == 0 {
					inv.infof("No disks to display.")
					return ""
				}
				return disksTable(disks)
			})
		}, machineKind.check(ids...)
	})
}

func disksTable(disks map[string][]params.Disk) string {
	table := terminal.Table{Header: []string{"Machine", "Device", "Type", "Size", "Filesystem", "Mount point"}, Right: []string{"Size"}}
	for _, id := range terminal.SortedKeys(disks) {
		for _, disk := range disks[id] {
			table.Add(id, disk.Name, disk.Type, humanize.IBytes(disk.Size), disk.Filesystem, disk.MountPoint)
		}
	}
	return table.String()
}
