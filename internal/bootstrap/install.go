package bootstrap

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/cloudconfig"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/internal/agentbin"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
)

// install makes a real machine the controller. It uploads the agents of every
// architecture that the client has, for the controller to pass on.
func (c *controller) install(ctx context.Context, instance cloud.Instance, host provider.Host) error {
	icfg, err := c.finish(instance)
	if err != nil {
		return err
	}
	if err := host.Run(ctx, "mkdir -p "+agentbin.UploadDir(icfg.DataDir)); err != nil {
		return errors.Annotate(err, "cannot prepare the controller's machine")
	}
	dirs := agentbin.Find(c.args.BinDir)
	for _, arch := range slices.Sorted(maps.Keys(dirs)) {
		c.args.Progress("Uploading the agent for " + arch)
		packed, archive, err := agentbin.Pack(dirs[arch], arch)
		if err != nil {
			return err
		}
		path := agentbin.UploadPath(icfg.DataDir, archive.Version)
		if err := host.Push(ctx, path, archive.Size, bytes.NewReader(packed)); err != nil {
			return errors.Annotatef(err, "cannot upload the agent for %s", arch)
		}
		archive.URL = "file://" + path
		if err := icfg.AddTools(tools.List{archive}); err != nil {
			return errors.Trace(err)
		}
	}
	if c.restoring != nil {
		c.args.Progress("Uploading the backup")
		if err := c.restoring.upload(ctx, host, icfg.DataDir); err != nil {
			return errors.Annotate(err, "cannot upload the backup")
		}
	}
	script, err := cloudconfig.Script(icfg)
	if err != nil {
		return errors.Trace(err)
	}
	c.args.Progress("Installing the controller")
	return errors.Annotate(host.Run(ctx, string(script)), "cannot install the controller")
}
