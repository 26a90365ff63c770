package lxd

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/simplestreams"
)

const (
	defaultBase = "ubuntu@24.04"
	// lookupTimeout bounds the search of an image server for one image.
	lookupTimeout = 5 * time.Minute

	useLocalImage = `import an image that has cloud-init, and name its alias in the model setting ` + config.LXDImageKey + ` (at bootstrap, --model-default ` + config.LXDImageKey + `=ALIAS).`
)

// wantedBase leaves out a risk, such as "/stable".
func (e *environ) wantedBase(args provider.StartParams) string {
	base, _, _ := strings.Cut(cmp.Or(args.Base, e.config.Load().DefaultBase(), defaultBase), "/")
	return base
}

// namedImage is the image that the constraints or the model name, whatever the base, or "".
func (e *environ) namedImage(args provider.StartParams) string {
	return cmp.Or(value(args.Constraints.ImageID), e.config.Load().LXDImage())
}

// chooseImage takes the named image, or else a
// local one under the alias that Juju gives it, or else Ubuntu's own.
func (e *environ) chooseImage(ctx context.Context, args provider.StartParams, arch, instanceType string) (lxdclient.Source, error) {
	server := simplestreams.Configured(*e.config.Load())
	if name := e.namedImage(args); name != "" {
		if server.URL != "" && isFingerprint(name) {
			if _, err := e.client.Image(ctx, name); errors.Is(err, errors.NotFound) {
				return publishedImage(ctx, server, name, arch, instanceType)
			}
		}
		return e.localImage(ctx, name, instanceType)
	}
	base := e.wantedBase(args)
	alias := "juju/" + base + "/" + arch
	if instanceType == lxdclient.VirtualMachine {
		alias += "/vm"
	}
	if _, err := e.client.Image(ctx, alias); err == nil {
		return e.localImage(ctx, alias, instanceType)
	} else if !errors.Is(err, errors.NotFound) {
		return lxdclient.Source{}, err
	}
	release, isUbuntu := strings.CutPrefix(base, "ubuntu@")
	if !isUbuntu {
		return lxdclient.Source{}, unsupportedf("there is no image for %s: only Ubuntu's are downloaded\nImport one that has cloud-init, and give it the alias %s.", base, alias)
	}
	return lxdclient.Source{Server: server.URL, Alias: release + "/" + arch}, nil
}

// isFingerprint reports whether a name may be one, whole or as short as it is usually shown.
var isFingerprint = regexp.MustCompile(`^[0-9a-f]{12,64}$`).MatchString

// publishedImage finds a build on the image server. It need not be the newest.
func publishedImage(ctx context.Context, server simplestreams.Server, fingerprint, arch, instanceType string) (lxdclient.Source, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	images, err := server.Images(ctx, arch)
	if err != nil {
		return lxdclient.Source{}, errors.Annotatef(err, "LXD has no image called %q, and %s cannot be searched for it", fingerprint, server.URL)
	}
	for _, image := range images {
		if strings.HasPrefix(image.Fingerprint, fingerprint) {
			return lxdclient.Source{Server: server.URL, Fingerprint: image.Fingerprint, Alias: fingerprint}, checkImageType(fingerprint, image.Type, instanceType)
		}
	}
	return lxdclient.Source{}, unsupportedf("neither LXD nor %s has an image %q for %s\nChoose one from \"grigri images\" or \"lxc image list\".", server.URL, fingerprint, arch)
}

// PublishedImages implements provider.Imager.
func (e *environ) PublishedImages(ctx context.Context, server simplestreams.Server) ([]cloud.Image, error) {
	daemon, err := e.client.Server(ctx)
	if err != nil {
		return nil, err
	}
	return server.Images(ctx, lxdclient.Arch(daemon.Architectures[0]))
}

func checkImageType(name, imageType, instanceType string) error {
	if imageType != instanceType {
		return unsupportedf("the image %q is for a %s, and this machine is to be a %s\nName another with the constraint image-id.", name, imageType, instanceType)
	}
	return nil
}

func (e *environ) localImage(ctx context.Context, name, instanceType string) (lxdclient.Source, error) {
	image, err := e.client.Image(ctx, name)
	switch {
	case errors.Is(err, errors.NotFound):
		return lxdclient.Source{}, unsupportedf("LXD has no image called %q\nChoose one from \"lxc image list\", or import one with \"lxc image import FILE --alias %s\".", name, name)
	case err != nil:
		return lxdclient.Source{}, err
	}
	// LXD goes by the fingerprint. The alias is for messages.
	return lxdclient.Source{Fingerprint: image.Fingerprint, Alias: name}, checkImageType(name, image.Type, instanceType)
}

func imageName(source lxdclient.Source) string {
	if source.Server == "" {
		return "the image " + source.Alias
	}
	return fmt.Sprintf("the image %s at %s", source.Alias, source.Server)
}

// explainCreation adds the way out to a failure that may have been a download's.
func explainCreation(ctx context.Context, err error, source lxdclient.Source) error {
	if source.Server == "" || ctx.Err() != nil || !strings.Contains(strings.ToLower(err.Error()), "image") {
		return err
	}
	return fmt.Errorf("%w\nLXD needs %s. Behind a proxy, run \"lxc config set core.proxy_https URL\". With no internet, %s", err, imageName(source), useLocalImage)
}
