package cli

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/charm"
)

// resourceFiles maps the names of resources to the paths of their content.
type resourceFiles map[string]string

func attachResourceCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attach-resource APPLICATION NAME=FILE",
		Short: "Upload a file as one of an application's resources",
		Long: `Upload a file as one of an application's resources.

If its content is new, each unit runs upgrade-charm and then config-changed.`,
		Example: "  grigri attach-resource web site=./site.tar",
		Args:    positional("application", "resource"),
	}
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		if err := applicationKind.check(args[0]); err != nil {
			return nil, err
		}
		name, path, err := inv.readResourceArg(args[1])
		return func(ctx context.Context, model modelConn) error {
			return inv.uploadResource(ctx, model, args[0], name, "", path)
		}, err
	})
}

func (inv *invocation) readResourceArg(arg string) (name, path string, _ error) {
	name, path, _ = strings.Cut(arg, "=")
	if name == "" || path == "" {
		return "", "", usageErrorf("cannot use %q as a resource: want NAME=FILE", arg)
	}
	path = inv.expandHome(path)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", "", errors.Annotatef(err, "cannot read resource %q", name)
	case !info.Mode().IsRegular():
		return "", "", errors.Errorf("cannot read resource %q: %s is not a regular file", name, path)
	case info.Size() > charm.MaxResourceSize:
		return "", "", errors.Errorf("cannot upload resource %q: it is over the limit of %s", name, humanize.IBytes(charm.MaxResourceSize))
	}
	return name, path, nil
}

// readResourceFlag checks each NAME=FILE, so that a mistake costs no upload.
func (inv *invocation) readResourceFlag(values []string, meta charm.Meta) (resourceFiles, error) {
	files := make(resourceFiles)
	for _, value := range values {
		name, path, err := inv.readResourceArg(value)
		if err != nil {
			return nil, err
		}
		if err := meta.CheckResource(name); err != nil {
			return nil, err
		}
		if files[name] != "" {
			return nil, usageErrorf("cannot use resource %q twice", name)
		}
		files[name] = path
	}
	return files, nil
}

// uploadResources returns the pending ids that a deploy or refresh takes.
func (inv *invocation) uploadResources(ctx context.Context, model modelConn, application, charmURL string, files resourceFiles) (map[string]string, error) {
	var pending map[string]string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		ids, err := model.AddPendingResources(ctx, params.AddPendingResourcesArgs{
			Tag:       applicationKind.tag(application).String(),
			URL:       charmURL,
			Resources: []params.CharmResource{{Name: name, Type: "file", Origin: params.ResourceOriginUpload}},
		})
		if err != nil {
			return nil, err
		}
		if err := inv.uploadResource(ctx, model, application, name, ids[0], files[name]); err != nil {
			return nil, err
		}
		if pending == nil {
			pending = make(map[string]string)
		}
		pending[name] = ids[0]
	}
	return pending, nil
}

func (inv *invocation) uploadResource(ctx context.Context, model modelConn, application, name, pendingID, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Annotatef(err, "cannot read resource %q", name)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return errors.Annotatef(err, "cannot read resource %q", name)
	}
	inv.doing("Uploading resource %s (%s)", name, humanize.IBytes(uint64(info.Size())))
	return model.UploadResource(ctx, application, name, pendingID, file, info.Size())
}
