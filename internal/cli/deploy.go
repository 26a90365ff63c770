package cli

import (
	"context"
	"io"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/bundle"
	"github.com/grigri-dev/grigri/internal/charm"
)

func deployCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deploy CHARM [APPLICATION] | BUNDLE",
		Short: "Deploy a charm or a bundle",
		Long: `Deploy a charm from a directory, a .charm file or Charmhub, or a bundle from a
YAML file or Charmhub. Deploying a bundle again applies only the difference.

The application takes the charm's name unless it is given another. The command
returns once the units are recorded; "grigri status" shows them start.`,
		Example: `  grigri deploy ./web
  grigri deploy ./db_amd64.charm orders -n 3 --config pool-size=20
  grigri deploy ./web --to 0 --config web.yaml
  grigri deploy postgresql --channel 16/stable
  grigri deploy ./site.yaml --overlay ./production.yaml --dry-run`,
		Args: positional("charm", "application?"),
	}
	units := addUnitFlags(cmd)
	configs := cmd.Flags().StringArray("config", nil, "A `setting` as KEY=VALUE or KEY=@FILE, or a YAML file of them")
	cons := constraintsFlag(cmd, "constraints", "The `constraints` on the application's machines, such as mem=4G")
	base := baseFlag(cmd, "base", "The `base` to run on, such as ubuntu@24.04")
	bindings := bindFlag(cmd)
	force := cmd.Flags().Bool("force", false, "Run the charm where its bases, architectures, assumptions or LXD profile would forbid it")
	trust := cmd.Flags().Bool("trust", false, "Let the application read the cloud's details")
	resources := cmd.Flags().StringArray("resource", nil, "A `resource` to upload, as NAME=FILE")
	storage := storageFlag(cmd)
	query := addHubFlags(cmd)
	forBundle := addBundleFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "Check everything, show what would be done, and change nothing")
	refuseFlags(cmd, "Grigri does not manage devices", "device")
	refuseFlags(cmd, "use --base, as in --base ubuntu@24.04", "series")

	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		asBundle := func(read bundleReader) (modelAction, error) {
			return inv.prepareBundle(cmd, args, read, forBundle, *dryRun, *force, *trust)
		}
		if bundle.Is(inv.expandHome(args[0])) && (charm.IsPath(args[0]) || filepath.Ext(args[0]) != "") {
			if err := refuseChanged(cmd, setByBundle, "channel", "revision"); err != nil {
				return nil, err
			}
			return asBundle(inv.bundleOnDisk(args[0]))
		}
		// Only Charmhub can say whether a name is a charm's.
		notForCharms := refuseChanged(cmd, "it is for bundles", "overlay", "map-machines")
		if notForCharms != nil && charm.IsPath(args[0]) {
			return nil, notForCharms
		}
		if err := units.check(); err != nil {
			return nil, err
		}
		if err := applicationKind.check(args[1:]...); err != nil {
			return nil, err
		}
		settingArgs, err := inv.readConfigFlag(*configs)
		if err != nil {
			return nil, err
		}
		if *trust {
			settingArgs.direct[trustOption] = new("true")
		}
		d := &deployment{settings: settingArgs, resources: *resources, query: *query, base: *base, dryRun: *dryRun, asBundle: asBundle, notForCharms: notForCharms}
		d.args = params.ApplicationDeploy{
			NumUnits: *units.count, Constraints: *cons, EndpointBindings: bindings, Storage: storage, AttachStorage: *units.attach, Force: *force,
		}
		if len(args) > 1 {
			d.args.ApplicationName = args[1]
		}
		return func(ctx context.Context, model modelConn) error {
			d.args.Placement = units.placements(model)
			return inv.deploy(ctx, model, d)
		}, inv.locate(d, inv.expandHome(args[0]))
	})
}

func (inv *invocation) uploadCharm(ctx context.Context, model modelConn, path string) (charm.URL, error) {
	inv.doing("Packing %s", path)
	archive, size, err := charm.OpenPacked(path)
	if err != nil {
		return charm.URL{}, err
	}
	defer archive.Close()
	url, err := model.UploadCharm(ctx, &uploadReader{inv: inv, from: io.NewSectionReader(archive, 0, size)}, size)
	if err != nil {
		return charm.URL{}, err
	}
	return charm.ParseURL(url)
}

// uploadReader reports how much of a charm has been sent.
type uploadReader struct {
	inv  *invocation
	from *io.SectionReader
	sent int64
}

func (r *uploadReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	if r.sent += int64(n); r.sent < r.from.Size() {
		r.inv.doing("Uploading the charm: %d%% of %s", 100*r.sent/r.from.Size(), humanize.IBytes(uint64(r.from.Size())))
	} else if n > 0 {
		r.inv.doing("Waiting for the controller to check the charm")
	}
	return n, err
}
