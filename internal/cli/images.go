package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

func imagesCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "images",
		Short: "List the newest images on the model's image server",
		Long: `List the newest images on the model's image server.

The controller asks the server daily, and when the model's settings change it.
To keep machines on one build, give its id to the constraint image-id.`,
		Example: `  grigri images
  grigri images --format json`,
		Args: positional(),
	}
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	return inv.onModel(cmd, func([]string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			published, err := model.Images(ctx)
			if err != nil {
				return err
			}
			return out.write(published, func() string {
				inv.describeImageSource(published)
				table := terminal.Table{Header: []string{"Base", "Arch", "Type", "Serial", "Image id"}}
				for _, image := range published.Images {
					table.Add(image.Base, image.Arch, image.Type, image.Serial, fmt.Sprintf("%.12s", image.Fingerprint))
				}
				return table.String()
			})
		}, nil
	})
}

func (inv *invocation) describeImageSource(published params.PublishedImages) {
	switch {
	case published.Source == "":
		inv.infof("The model boots the local image in lxd-image, and image-metadata-url names no server.")
	case !published.Refreshed.IsZero():
		inv.infof("From %s, as of %s.", published.Source, published.Refreshed.UTC().Format(time.RFC3339))
	case published.Problem == "":
		inv.infof("%s has yet to answer.", published.Source)
	}
	if published.Problem != "" {
		inv.warnf("cannot refresh the images of %s, and will try again: %s\nCheck image-metadata-url and the proxy settings.", published.Source, published.Problem)
	}
}
