package cli

import (
	"cmp"
	"context"
	stderrors "errors"
	"maps"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/statusview"
	"github.com/grigri-dev/grigri/names"
)

func storageCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "storage",
		Short: "List a model's storage",
		Example: `  grigri storage
  grigri storage --filesystem --format json`,
		Args: positional(),
	}
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	filesystems := cmd.Flags().Bool("filesystem", false, "List only filesystems")
	volumes := cmd.Flags().Bool("volume", false, "List only block devices")
	cmd.MarkFlagsMutuallyExclusive("filesystem", "volume")
	return inv.onModel(cmd, func([]string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			view, err := readStorage(ctx, model)
			if err != nil {
				return err
			}
			if *filesystems {
				view = statusview.Storage{Filesystems: view.Filesystems}
			} else if *volumes {
				view = statusview.Storage{Volumes: view.Volumes}
			}
			return out.write(view, func() string {
				table := view.Table("Unit").String()
				if table == "" {
					inv.infof("No storage to display.")
				}
				return table
			})
		}, nil
	})
}

func readStorage(ctx context.Context, model modelConn) (statusview.Storage, error) {
	full, err := model.Status(ctx)
	return statusview.NewStorage(full, statusview.LocalTimes(time.Local)), err
}

func showStorageCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-storage STORAGE...",
		Short:   "Describe storage instances",
		Example: `  grigri show-storage data/0`,
		Args:    positional("storage+"),
	}
	out := inv.addOutput(cmd, formatYAML, formatJSON)
	return inv.onModel(cmd, func(ids []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			view, err := readStorage(ctx, model)
			if err != nil {
				return err
			}
			shown := map[string]any{}
			for _, id := range ids {
				instance, ok := view.Instances[id]
				if !ok {
					return errors.NotFoundf("storage %q", id)
				}
				shown[id] = instance
			}
			return out.write(shown, nil)
		}, storageKind.check(ids...)
	})
}

func addStorageCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-storage UNIT NAME[=POOL,COUNT,SIZE]...",
		Short: "Give a unit more storage",
		Example: `  grigri add-storage db/0 logs
  grigri add-storage db/0 logs=lxd,2,10G`,
		Args: positional("unit", "storage directive+"),
	}
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		directives := storageDirectives{}
		for _, text := range args[1:] {
			if err := directives.add(text); err != nil {
				return nil, usageErrorf("cannot use %q: %v", text, err)
			}
		}
		return func(ctx context.Context, model modelConn) error {
			var requests []params.StorageAddParams
			for _, name := range slices.Sorted(maps.Keys(directives)) {
				requests = append(requests, params.StorageAddParams{UnitTag: unitKind.tag(args[0]).String(), Name: name, Constraints: directives[name]})
			}
			results, err := model.AddStorage(ctx, requests...)
			for _, result := range results {
				if result.Error != nil {
					err = stderrors.Join(err, result.Error)
				}
				for _, text := range result.Result.StorageTags {
					if tag, err := names.ParseStorageTag(text); err == nil {
						inv.infof("added storage %s to %s", tag.Id(), args[0])
					}
				}
			}
			return err
		}, unitKind.check(args[0])
	})
}

// eachStorage makes a request for each storage instance, and says which were accepted.
func (inv *invocation) eachStorage(ids []string, doing string, request func(tag string) error) (failures error) {
	for i, tag := range storageTags(ids) {
		if err := request(tag); err != nil {
			failures = stderrors.Join(failures, err)
		} else {
			inv.infof("%s %s", doing, ids[i])
		}
	}
	return failures
}

func attachStorageCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "attach-storage UNIT STORAGE...",
		Short:   "Give detached storage to a unit",
		Example: `  grigri attach-storage db/1 logs/0`,
		Args:    positional("unit", "storage+"),
	}
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			return inv.eachStorage(args[1:], "attaching", func(tag string) error {
				return model.AttachStorage(ctx, params.StorageAttachmentID{StorageTag: tag, UnitTag: unitKind.tag(args[0]).String()})
			})
		}, cmp.Or(unitKind.check(args[0]), storageKind.check(args[1:]...))
	})
}

func detachStorageCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "detach-storage STORAGE...",
		Short:   "Take storage from its unit, and keep its data",
		Example: `  grigri detach-storage logs/0`,
		Args:    positional("storage+"),
	}
	force := addForceFlags(cmd, "Detach the storage even if its hook fails")
	return inv.onModel(cmd, func(ids []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			if !force.force {
				defer inv.reportHoldUps(ctx, model, ids...)
			}
			return inv.eachStorage(ids, "detaching", func(tag string) error {
				return model.DetachStorage(ctx, params.StorageDetachmentParams{
					IDs: params.StorageAttachmentIDs{IDs: []params.StorageAttachmentID{{StorageTag: tag}}}, Force: force.force, MaxWait: force.maxWait(0),
				})
			})
		}, cmp.Or(storageKind.check(ids...), force.check())
	})
}

func removeStorageCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-storage STORAGE...",
		Short: "Destroy detached storage, with its data",
		Example: `  grigri remove-storage logs/0
  grigri remove-storage data/1 --no-destroy`,
		Args: positional("storage+"),
	}
	force := addForceFlags(cmd, "Detach the storage first, and forget it if it cannot be destroyed")
	keep := cmd.Flags().Bool("no-destroy", false, "Take the storage out of the model, and leave its data in the cloud")
	return inv.onModel(cmd, func(ids []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			if !force.force {
				defer inv.reportHoldUps(ctx, model, ids...)
			}
			return inv.eachStorage(ids, "removing", func(tag string) error {
				return model.RemoveStorage(ctx, params.RemoveStorageInstance{
					Tag: tag, DestroyAttachments: force.force, DestroyStorage: !*keep, Force: force.force, MaxWait: force.maxWait(0),
				})
			})
		}, cmp.Or(storageKind.check(ids...), force.check())
	})
}
