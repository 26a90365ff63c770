package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

func storagePoolsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "storage-pools",
		Short:   "List a model's storage pools",
		Example: `  grigri storage-pools --provider lxd`,
		Args:    positional(),
	}
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	var filter params.StorageFilter
	cmd.Flags().StringSliceVar(&filter.Names, "name", nil, "List only the pools with these `names`")
	cmd.Flags().StringSliceVar(&filter.Providers, "provider", nil, "List only the pools of these `providers`")
	type shownPool struct {
		Provider string         `json:"provider"`
		Attrs    map[string]any `json:"attrs,omitempty"`
	}
	return inv.onModel(cmd, func([]string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			pools, err := model.StoragePools(ctx, filter)
			if err != nil {
				return err
			}
			shown, table := map[string]shownPool{}, terminal.Table{Header: []string{"Name", "Provider", "Attributes"}}
			for _, pool := range pools {
				var attrs []string
				for _, key := range terminal.SortedKeys(pool.Attrs) {
					attrs = append(attrs, fmt.Sprintf("%s=%v", key, pool.Attrs[key]))
				}
				shown[pool.Name] = shownPool{pool.Provider, pool.Attrs}
				table.Add(pool.Name, pool.Provider, strings.Join(attrs, " "))
			}
			return out.write(shown, table.String)
		}, nil
	})
}

func poolAttrs(args []string) (map[string]any, error) {
	attrs := map[string]any{}
	for _, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if !ok || key == "" {
			return nil, usageErrorf("cannot use %q: want KEY=VALUE", arg)
		}
		attrs[key] = value
	}
	return attrs, nil
}

func createStoragePoolCommand(inv *invocation) *cobra.Command {
	return inv.onModel(&cobra.Command{
		Use:     "create-storage-pool NAME PROVIDER [KEY=VALUE...]",
		Short:   "Add a storage pool",
		Example: `  grigri create-storage-pool fast lxd lxd-pool=nvme`,
		Args:    positional("pool", "provider", "setting*"),
	}, func(args []string) (modelAction, error) {
		attrs, err := poolAttrs(args[2:])
		return func(ctx context.Context, model modelConn) error {
			return model.CreateStoragePool(ctx, params.StoragePool{Name: args[0], Provider: args[1], Attrs: attrs})
		}, err
	})
}

func updateStoragePoolCommand(inv *invocation) *cobra.Command {
	return inv.onModel(&cobra.Command{
		Use:     "update-storage-pool NAME [KEY=VALUE...]",
		Short:   "Replace a storage pool's settings, for new storage",
		Example: `  grigri update-storage-pool fast lxd-pool=nvme2`,
		Args:    positional("pool", "setting*"),
	}, func(args []string) (modelAction, error) {
		attrs, err := poolAttrs(args[1:])
		return func(ctx context.Context, model modelConn) error {
			return model.UpdateStoragePool(ctx, params.StoragePool{Name: args[0], Attrs: attrs})
		}, err
	})
}

func removeStoragePoolCommand(inv *invocation) *cobra.Command {
	return inv.onModel(&cobra.Command{
		Use:     "remove-storage-pool NAME",
		Short:   "Remove a storage pool that nothing uses",
		Example: `  grigri remove-storage-pool fast`,
		Args:    positional("pool"),
	}, func(args []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error { return model.RemoveStoragePool(ctx, args[0]) }, nil
	})
}
