package clientfacades

import (
	"archive/zip"
	"cmp"
	"context"
	"crypto/sha512"
	"encoding/hex"
	"io"
	"maps"
	"os"
	"runtime"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/bundle"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charmhub"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

const sourceCharmhub = "charm-hub"

func registerCharmhub(r *facade.Registry) {
	f := r.Facade("Charmhub", facade.OnModel, 1)
	facade.Method(f, "Fetch", facade.ModelWriter, fetchFromCharmhub)
	facade.Method(f, "Add", facade.ModelWriter, addFromCharmhub)
}

// hub brings what a model's Charmhub has into the blob store.
type hub struct {
	*charmhub.Client
	c            *facade.Context
	defaultBase  charm.Base
	architecture string
	// uploaded has the resources of the application in question that an operator gave.
	uploaded map[string]bool
}

func openHub(ctx context.Context, c *facade.Context, application string) (hub, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (hub, error) {
		config := charmhub.Config{URL: v.Config().CharmhubURL(), Proxy: v.Config().CharmhubProxySettings()}
		h := hub{Client: charmhub.New(config, c.Clock), c: c, architecture: runtime.GOARCH, uploaded: map[string]bool{}}
		if arch := v.Model().Constraints.Arch; arch != nil && *arch != "" {
			h.architecture = *arch
		}
		if existing, err := v.Application(application); err == nil {
			for name, resource := range existing.Resources {
				h.uploaded[name] = resource.Origin == params.ResourceOriginUpload
			}
		}
		base, err := v.DefaultBase()
		h.defaultBase = charm.Base(wireBase(base))
		return h, err
	})
}

func fetchFromCharmhub(ctx context.Context, c *facade.Context, q charmhub.Query) (charmhub.Fetched, error) {
	h, err := openHub(ctx, c, "")
	if err != nil {
		return charmhub.Fetched{}, err
	}
	q.Architecture, q.Prefer = cmp.Or(q.Architecture, h.architecture), append(q.Prefer, h.defaultBase)
	release, err := h.Resolve(ctx, q)
	if err != nil {
		return charmhub.Fetched{}, err
	}
	if release.IsBundle() && q.OrBundle {
		text, err := h.bundleText(ctx, release)
		return charmhub.Fetched{Channel: release.Channel.String(), Bundle: &charmhub.Bundle{Revision: release.Revision, YAML: text}}, err
	}
	ch, err := h.load(ctx, q, release)
	fetched := charmhub.Fetched{
		URL: ch.URL, Charm: ch.Charm, SHA256: ch.SHA256, Channel: release.Channel.String(), Base: release.Base, Resources: map[string]int{},
	}
	for _, resource := range release.Resources {
		if ch.Meta.CheckResource(resource.Name) == nil {
			fetched.Resources[resource.Name] = resource.Revision
		}
	}
	return fetched, err
}

func addFromCharmhub(ctx context.Context, c *facade.Context, args charmhub.Addition) (map[string]string, error) {
	url, err := charm.ParseURL(args.URL)
	if err != nil {
		return nil, err
	}
	h, err := openHub(ctx, c, args.Application)
	if err != nil {
		return nil, err
	}
	wanted := map[string]int{}
	maps.Copy(wanted, args.Resources)
	maps.DeleteFunc(wanted, func(name string, _ int) bool { return h.uploaded[name] })
	maps.Copy(wanted, args.Pinned)
	q := charmhub.Query{Name: url.Name, Revision: &url.Revision, Architecture: url.Architecture, Resources: wanted}
	release, err := h.Resolve(ctx, q)
	if err != nil {
		return nil, err
	}
	ch, err := h.load(ctx, q, release)
	if err == nil {
		err = c.Model.AddCharmhubCharm(ctx, ch)
	}
	if err != nil {
		return nil, err
	}
	return h.addResources(ctx, args.Application, ch.URL, release, func(name string) bool {
		_, ok := wanted[name]
		return ok
	})
}

// addResources downloads those of a release's resources that are wanted, and returns their pending ids.
func (h hub) addResources(ctx context.Context, application, charmURL string, release charmhub.Release, wanted func(string) bool) (_ map[string]string, err error) {
	pending := map[string]string{}
	for _, resource := range release.Resources {
		if wanted(resource.Name) {
			if pending[resource.Name], err = h.addResource(ctx, application, charmURL, resource); err != nil {
				return nil, errors.Annotatef(err, "cannot download resource %q", resource.Name)
			}
		}
	}
	return pending, nil
}

func releaseURL(q charmhub.Query, release charmhub.Release) string {
	return charm.URL{Schema: charm.SchemaCharmhub, Architecture: q.Architecture, Name: q.Name, Revision: release.Revision}.String()
}

// bundleText returns the bundle.yaml in a bundle's archive.
func (h hub) bundleText(ctx context.Context, release charmhub.Release) (text []byte, _ error) {
	err := h.with(ctx, release.Download, charm.MaxArchiveSize, func(archive *os.File) error {
		files, err := zip.NewReader(archive, release.Download.Size)
		if err != nil {
			return err
		}
		file, err := files.Open(bundle.FileName)
		if err != nil {
			return err
		}
		defer file.Close()
		// Whoever parses it refuses one that is over the limit.
		text, err = io.ReadAll(io.LimitReader(file, yamlin.MaxSize+1))
		return err
	})
	return text, errors.Annotate(err, "cannot download the bundle")
}

// load leaves the charm in the blob store, which drops it in time unless a record names it.
func (h hub) load(ctx context.Context, q charmhub.Query, release charmhub.Release) (state.Charm, error) {
	if release.IsBundle() {
		return state.Charm{}, refuse(errors.NotValid, "%q is a bundle, and not a charm", q.Name)
	}
	ch := state.Charm{URL: releaseURL(q, release), SHA256: strings.ToLower(release.Download.SHA256), Size: release.Download.Size}
	if _, err := charm.ParseURL(ch.URL); err != nil {
		return ch, err
	}
	err := h.with(ctx, release.Download, charm.MaxArchiveSize, func(archive *os.File) error {
		declared, err := charm.ReadZip(archive, ch.Size)
		if err == nil {
			ch.Charm = *declared
		}
		return err
	})
	ch.Revision = release.Revision
	return ch, errors.Annotatef(err, "cannot download %s", ch.URL)
}

func (h hub) addResource(ctx context.Context, application, charmURL string, resource charmhub.Resource) (string, error) {
	hash := sha512.New384()
	err := h.with(ctx, resource.Download, charm.MaxResourceSize, func(content *os.File) error {
		_, err := io.Copy(hash, content)
		return err
	})
	if err != nil {
		return "", err
	}
	ids, err := h.c.Model.AddPendingResources(ctx, application, charmURL, []string{resource.Name})
	if err != nil {
		return "", err
	}
	return ids[0], h.c.Model.SetResource(ctx, application, ids[0], state.Resource{
		Name: resource.Name, SHA256: strings.ToLower(resource.Download.SHA256), SHA384: hex.EncodeToString(hash.Sum(nil)),
		Size: resource.Download.Size, Origin: params.ResourceOriginStore, Revision: resource.Revision,
	})
}

// with downloads a file and reads it from the blob store. All models share that
// store, so a hash that a model's own Charmhub claims must not open it: only a
// blob that the model has, or has just downloaded, is spared the download.
func (h hub) with(ctx context.Context, file charmhub.File, limit int64, read func(*os.File) error) error {
	sha := strings.ToLower(file.SHA256)
	owned, err := state.ReadModel(ctx, h.c.Model, func(v state.ModelView) (bool, error) { return v.HasBlob(sha), nil })
	if err == nil && !owned && !h.c.Downloads.Has(h.c.ModelUUID, sha, h.c.Clock.Now()) {
		err = h.Download(ctx, file, limit, func(content io.Reader) error {
			_, err := h.c.Blobs.Put(content, limit)
			return err
		})
		if err == nil {
			h.c.Downloads.Add(h.c.ModelUUID, sha, h.c.Clock.Now())
		}
	}
	if err != nil {
		return err
	}
	blob, err := h.c.Blobs.Open(sha)
	if err != nil {
		return errors.Trace(err)
	}
	defer blob.Close()
	return read(blob)
}

// originChannel is the channel that a deployed charm is to follow. It is empty for a local one.
func originChannel(origin params.CharmOrigin, charmURL string) (string, error) {
	source := charm.SchemaLocal
	if strings.HasPrefix(charmURL, charm.SchemaCharmhub+":") {
		source = sourceCharmhub
	}
	err := refuseAny(feature{"taking " + charmURL + " for a charm from " + origin.Source, cmp.Or(origin.Source, source) != source})
	if err != nil || source != sourceCharmhub {
		return "", err
	}
	channel := channelOf(origin)
	_, err = charmhub.ParseChannel(channel)
	return channel, err
}

func channelOf(origin params.CharmOrigin) string {
	return charmhub.Channel{Track: origin.Track, Risk: cmp.Or(origin.Risk, "stable"), Branch: origin.Branch}.String()
}
