package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/bundle"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charmhub"
)

// bundleFlags says what to lay over a bundle, and which machines it means.
type bundleFlags struct{ overlays, machines *[]string }

func addBundleFlags(cmd *cobra.Command) bundleFlags {
	return bundleFlags{
		overlays: cmd.Flags().StringArray("overlay", nil, "A `file` to lay over the bundle; later ones win"),
		machines: cmd.Flags().StringSlice("map-machines", nil, "The model's `machines` for the bundle's: existing, or pairs such as 0=4,1=5"),
	}
}

// bundleJob is a bundle on its way to be compared with a model.
type bundleJob struct {
	inv      *invocation
	bundle   *bundle.Bundle
	machines bundle.MachineMap
	force    bool

	conn  modelConn
	model bundle.Model
	// charms is by application, and local by path.
	charms, local map[string]bundle.Charm
	releases      map[string]charmhub.Fetched
	storage       map[string]storageDirectives
}

// bundleReader reads a bundle, and lays files over it.
type bundleReader func(overlays ...string) (*bundle.Bundle, error)

func (inv *invocation) bundleOnDisk(path string) bundleReader {
	return func(overlays ...string) (*bundle.Bundle, error) {
		return bundle.Read(inv.expandHome(path), overlays...)
	}
}

func bundleFromHub(name string, found *charmhub.Bundle) bundleReader {
	return func(overlays ...string) (*bundle.Bundle, error) {
		return bundle.Parse(name+"/"+bundle.FileName, found.YAML, overlays...)
	}
}

func (inv *invocation) readBundle(read bundleReader, flags bundleFlags) (*bundleJob, error) {
	machines, err := bundle.ParseMachineMap(*flags.machines)
	if err != nil {
		return nil, usageError(err)
	}
	var overlays []string
	for _, overlay := range *flags.overlays {
		overlays = append(overlays, inv.expandHome(overlay))
	}
	b, err := read(overlays...)
	return &bundleJob{
		inv: inv, bundle: b, machines: machines, storage: map[string]storageDirectives{},
		charms: map[string]bundle.Charm{}, local: map[string]bundle.Charm{}, releases: map[string]charmhub.Fetched{},
	}, err
}

// survey reads the model, and finds the charm of each application, or only of those that the model has.
func (j *bundleJob) survey(ctx context.Context, conn modelConn, all bool) error {
	j.conn = conn
	j.inv.doing("Reading the model")
	if err := conn.Call(ctx, "Bundles", 1, "Model", nil, &j.model); err != nil {
		return err
	}
	for _, name := range j.bundle.Names() {
		if _, exists := j.model.Applications[name]; !exists && !all {
			continue
		}
		a := j.bundle.Applications[name]
		ch, err := j.findCharm(ctx, a)
		if err != nil {
			return a.Errorf("%v", err)
		}
		j.charms[name] = ch
	}
	return nil
}

func (j *bundleJob) findCharm(ctx context.Context, a *bundle.Application) (bundle.Charm, error) {
	if strings.HasPrefix(a.Charm, charm.SchemaLocal+":") {
		ch, ok := j.model.Charms[a.Charm]
		if !ok {
			return ch, errors.Errorf("the model has no charm %s\nGive the charm's path in its place, here or in an overlay, "+
				"or export with \"grigri export-bundle --directory\".", a.Charm)
		}
		return ch, nil
	}
	if !charm.IsPath(a.Charm) {
		return j.findOnCharmhub(ctx, a)
	}
	if ch, ok := j.local[a.Charm]; ok {
		return ch, nil
	}
	j.inv.doing("Checking %s", a.Charm)
	declared, err := charm.Read(a.Charm)
	if err != nil {
		return bundle.Charm{}, err
	}
	archive, size, err := charm.OpenPacked(a.Charm)
	if err != nil {
		return bundle.Charm{}, err
	}
	defer archive.Close()
	ch := bundle.Charm{URL: charm.SchemaLocal + ":" + declared.Meta.Name, Charm: *declared}
	ch.SHA256, err = bundle.Hash(io.NewSectionReader(archive, 0, size))
	j.local[a.Charm] = ch
	return ch, err
}

func exportBundleCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export-bundle",
		Short:   "Print the model as a bundle",
		Example: "  grigri export-bundle --filename site.yaml\n  grigri export-bundle --directory ./site",
		Args:    positional(),
	}
	path := cmd.Flags().String("filename", "", "Write the bundle to a `file`")
	dir := cmd.Flags().String("directory", "", "Write the bundle to a `directory`, with its local charms and uploaded resources")
	defaults := cmd.Flags().Bool("include-charm-defaults", false, "Include the options that are at their defaults")
	refuseFlags(cmd, "the bundle names bases, which have replaced series", "include-series")
	return inv.onModel(cmd, func([]string) (modelAction, error) {
		if *dir != "" {
			return func(ctx context.Context, model modelConn) error {
				err := inv.exportToDirectory(ctx, model, inv.expandHome(*dir), *defaults)
				if err == nil {
					inv.infof("Bundle successfully exported to %s", *dir)
				}
				return err
			}, refuseChanged(cmd, "--directory already says where to write", "filename")
		}
		return func(ctx context.Context, model modelConn) error {
			text, err := model.ExportBundle(ctx, params.ExportBundleParams{IncludeCharmDefaults: *defaults})
			if err != nil {
				return err
			}
			if *path == "" {
				return inv.printValue(strings.TrimSuffix(text, "\n"))
			}
			if err := os.WriteFile(inv.expandHome(*path), []byte(text), 0o600); err != nil {
				return errors.Annotate(err, "cannot write the bundle")
			}
			inv.infof("Bundle successfully exported to %s", *path)
			return nil
		}, nil
	})
}

func (inv *invocation) fetchBundle(ctx context.Context, model modelConn, q charmhub.Query, flags bundleFlags) (*bundleJob, error) {
	q.OrBundle = true
	source, err := inv.fetchCharm(ctx, model, q, nil)
	if err != nil {
		return nil, err
	}
	if source.hub.Bundle == nil {
		return nil, errors.Errorf("cannot compare %q: it is a charm, and not a bundle", q.Name)
	}
	return inv.readBundle(bundleFromHub(q.Name, source.hub.Bundle), flags)
}

func diffBundleCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "diff-bundle BUNDLE",
		Short:   "Show how a bundle, on disk or on Charmhub, and the model differ",
		Example: "  grigri diff-bundle ./site.yaml --overlay ./production.yaml",
		Args:    positional("bundle"),
	}
	flags := addBundleFlags(cmd)
	annotations := cmd.Flags().Bool("annotations", false, "Compare annotations too")
	query := addHubFlags(cmd)
	out := inv.addOutput(cmd, formatYAML, formatJSON)
	return inv.onModel(cmd, func(args []string) (_ modelAction, err error) {
		var j *bundleJob
		if path := inv.expandHome(args[0]); charm.IsPath(path) || bundle.Is(path) {
			j, err = inv.readBundle(inv.bundleOnDisk(path), flags)
			err = cmp.Or(refuseChanged(cmd, "it is for a bundle on Charmhub", "channel", "revision"), err)
		}
		return func(ctx context.Context, model modelConn) (err error) {
			if j == nil {
				query.Name = hubName(args[0])
				if j, err = inv.fetchBundle(ctx, model, *query, flags); err != nil {
					return err
				}
			}
			if err := j.survey(ctx, model, false); err != nil {
				return errors.Annotate(err, "cannot compare the bundle")
			}
			diff, err := j.bundle.Diff(j.model, j.charms, j.machines, *annotations)
			if err != nil {
				return errors.Annotate(err, "cannot compare the bundle")
			}
			return out.write(diff, nil)
		}, err
	})
}
