package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/proxy"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charmhub"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

// onCharmhub makes cmd call Charmhub itself, with no controller, through the environment's proxies.
func (inv *invocation) onCharmhub(cmd *cobra.Command, run func(context.Context, *charmhub.Client, []string) error) *cobra.Command {
	address := cmd.Flags().String("charmhub-url", "", "The `address` of Charmhub's API (default $CHARMHUB_URL, or the public one)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := config.New(map[string]string{config.CharmhubURLKey: cmp.Or(*address, inv.Getenv("CHARMHUB_URL"), config.Model{}.CharmhubURL())})
		if err != nil {
			return usageError(err)
		}
		env := func(name string) string { return cmp.Or(inv.Getenv(strings.ToUpper(name)), inv.Getenv(name)) }
		proxies := proxy.Settings{Http: env("http_proxy"), Https: env("https_proxy"), NoProxy: env("no_proxy")}
		inv.doing("Waiting for Charmhub to answer")
		return run(cmd.Context(), charmhub.New(charmhub.Config{URL: settings.CharmhubURL(), Proxy: proxies}, inv.Clock), args)
	}
	return cmd
}

type hubEntryView struct {
	Type        string `json:"type"`
	ID          string `json:"id"`
	Name        string `json:"name"`
	Publisher   string `json:"publisher"`
	Summary     string `json:"summary"`
	Description string `json:"description,omitempty"`
	Version     string `json:"version,omitempty"`
	StoreURL    string `json:"store-url"`
	// Channels is by track and then by risk.
	Channels map[string]map[string][]hubRevisionView `json:"channels,omitempty"`
}

type hubRevisionView struct {
	Track         string       `json:"track"`
	Risk          string       `json:"risk"`
	Version       string       `json:"version"`
	Revision      int          `json:"revision"`
	ReleasedAt    string       `json:"released-at"`
	Size          int64        `json:"size"`
	Architectures []string     `json:"architectures"`
	Bases         []charm.Base `json:"bases"`
}

func viewHubEntry(e charmhub.Entry) hubEntryView {
	return hubEntryView{
		Type: e.Type, ID: e.ID, Name: e.Name, Publisher: e.Result.Publisher.Name, Summary: e.Result.Summary, Description: e.Result.Description,
		Version: e.Default.Revision.Version, StoreURL: e.Result.StoreURL, Channels: map[string]map[string][]hubRevisionView{},
	}
}

func infoCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "info CHARM",
		Short:   "Describe a charm on Charmhub, with its channels",
		Example: "  grigri info postgresql --channel 14/stable",
		Args:    positional("charm"),
	}
	channel := cmd.Flags().String("channel", "", "Show only this `channel`")
	arch := cmd.Flags().String("arch", "all", "Show only this `architecture`")
	base := baseFlag(cmd, "base", "Show only this `base`, such as ubuntu@24.04")
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	return inv.onCharmhub(cmd, func(ctx context.Context, hub *charmhub.Client, args []string) error {
		wanted, err := charmhub.ParseChannel(*channel)
		if err != nil {
			return usageError(err)
		}
		entry, err := hub.Info(ctx, hubName(args[0]))
		if err != nil {
			return err
		}
		view := viewHubEntry(entry)
		table := terminal.Table{Header: []string{"Channel", "Rev", "Released", "Size", "Arch", "Base"}, Right: []string{"Rev", "Size"}}
		for _, l := range entry.Listings {
			in, platform := l.In(), l.Channel.Base
			on := charm.Base{Name: platform.Name, Channel: platform.Channel}
			if *channel != "" && !wanted.Means(in) || *arch != "all" && !platform.RunsOn(*arch) || *base != (charm.Base{}) && *base != on {
				continue
			}
			if view.Channels[in.Track] == nil {
				view.Channels[in.Track] = map[string][]hubRevisionView{}
			}
			view.Channels[in.Track][in.Risk] = append(view.Channels[in.Track][in.Risk], hubRevisionView{
				Track: in.Track, Risk: in.Risk, Version: l.Revision.Version, Revision: l.Revision.Revision, ReleasedAt: l.Channel.ReleasedAt,
				Size: l.Revision.Download.Size, Architectures: []string{platform.Architecture}, Bases: []charm.Base{on},
			})
			day, _, _ := strings.Cut(l.Channel.ReleasedAt, "T")
			table.Add(in.String(), strconv.Itoa(l.Revision.Revision), day, humanize.IBytes(uint64(max(0, l.Revision.Download.Size))), platform.Architecture, on.String())
		}
		return out.write(view, func() string {
			return terminal.Text(fmt.Sprintf("name: %s\npublisher: %s\nsummary: %s\nstore-url: %s\n\n%s",
				view.Name, view.Publisher, view.Summary, view.StoreURL, strings.TrimLeft(strings.TrimSpace(view.Description)+"\n\n", "\n"))) + table.String()
		})
	})
}

func findCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "find [TEXT...]",
		Short:   "Search Charmhub",
		Example: "  grigri find postgres",
		Args:    positional("text*"),
	}
	var search charmhub.Search
	cmd.Flags().StringVar(&search.Category, "category", "", "Only this `category`")
	cmd.Flags().StringVar(&search.Channel, "channel", "", "Only what is in this `channel`")
	cmd.Flags().StringVar(&search.Publisher, "publisher", "", "Only this `publisher`")
	cmd.Flags().StringVar(&search.Type, "type", "", "Only this `type`: charm or bundle")
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	return inv.onCharmhub(cmd, func(ctx context.Context, hub *charmhub.Client, args []string) error {
		search.Text = strings.Join(args, " ")
		entries, err := hub.Find(ctx, search)
		if err != nil {
			return err
		}
		views := []hubEntryView{}
		table := terminal.Table{Header: []string{"Name", "Type", "Version", "Publisher", "Summary"}}
		for _, entry := range entries {
			view := viewHubEntry(entry)
			views = append(views, view)
			table.Add(view.Name, view.Type, view.Version, view.Publisher, terminal.Cut(terminal.Line(view.Summary), 80))
		}
		if len(views) == 0 {
			inv.infof("No matching charms or bundles for %q", search.Text)
		}
		return out.write(views, table.String)
	})
}

func downloadCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "download CHARM",
		Short:   "Download a charm from Charmhub",
		Example: "  grigri download postgresql --channel 14/stable --resources",
		Args:    positional("charm"),
	}
	q := addHubFlags(cmd)
	cmd.Flags().StringVar(&q.Architecture, "arch", runtime.GOARCH, "The `architecture` to run on")
	base := baseFlag(cmd, "base", "The `base` to run on, such as ubuntu@24.04")
	path := cmd.Flags().String("filepath", "", "The `file` to write (default NAME_rREVISION.charm)")
	resources := cmd.Flags().Bool("resources", false, "Download its resources too, beside it")
	cmd.Flags().BoolVar(&inv.quiet, "no-progress", false, "The same as --quiet")
	return inv.onCharmhub(cmd, func(ctx context.Context, hub *charmhub.Client, args []string) error {
		if q.Revision != nil {
			if err := refuseChanged(cmd, "--revision already says which charm", "channel", "base", "arch"); err != nil {
				return err
			}
		}
		q.Name, q.Base = hubName(args[0]), *base
		release, err := hub.Resolve(ctx, *q)
		if err != nil {
			return err
		}
		extension := ".charm"
		if release.IsBundle() {
			extension = ".bundle"
		}
		target := cmp.Or(inv.expandHome(*path), fmt.Sprintf("%s_r%d%s", q.Name, release.Revision, extension))
		if err := inv.save(ctx, hub, release.Download, charm.MaxArchiveSize, target); err != nil || !*resources {
			return err
		}
		for _, resource := range release.Resources {
			name := fmt.Sprintf("resource_%s_r%d", filepath.Base(resource.Name), resource.Revision)
			if err := inv.save(ctx, hub, resource.Download, charm.MaxResourceSize, filepath.Join(filepath.Dir(target), name)); err != nil {
				return err
			}
		}
		return nil
	})
}

// save leaves no file unless the whole of it has the right hash.
func (inv *invocation) save(ctx context.Context, hub *charmhub.Client, file charmhub.File, limit int64, path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.Errorf("cannot download to %s: it is not a regular file", path)
	}
	inv.doing("Downloading %s (%s)", path, humanize.IBytes(uint64(max(0, file.Size))))
	err := hub.Download(ctx, file, limit, func(content io.Reader) error {
		return replaceFile(path, 0o644, func(w io.Writer) error {
			_, err := io.Copy(w, content)
			return err
		})
	})
	if err == nil {
		inv.infof("Downloaded %s", path)
	}
	return errors.Annotatef(err, "cannot download %s", path)
}
