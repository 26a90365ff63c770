package clientfacades

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/bundle"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charmhub"
	"github.com/grigri-dev/grigri/internal/state"
)

// storedURL drops the series that clients put in a ch: URL, so that a model has each revision once.
func storedURL(text string) string {
	url, err := charm.ParseURL(text)
	if err != nil || url.Schema != charm.SchemaCharmhub {
		return text
	}
	url.Series = ""
	return url.String()
}

func parseReference(text string) (charm.URL, error) {
	if !strings.Contains(text, ":") {
		text = charm.SchemaCharmhub + ":" + text
	}
	url, err := charm.ParseURL(text)
	if err == nil && url.Schema != charm.SchemaCharmhub {
		err = refuse(errors.NotValid, "%s is not a charm on Charmhub", text)
	}
	return url, err
}

// withRevision is the origin, with the URL's revision if it has one.
func withRevision(origin params.CharmOrigin, url charm.URL) params.CharmOrigin {
	if url.Revision >= 0 {
		origin.Revision = &url.Revision
	}
	return origin
}

// located is a release on Charmhub, with the query that found it.
type located struct {
	charmhub.Release
	query charmhub.Query
}

// locate finds what Juju's clients mean by a URL and an origin.
func (h hub) locate(ctx context.Context, url charm.URL, origin params.CharmOrigin, resources map[string]int) (found located, err error) {
	found.query = charmhub.Query{
		Name: url.Name, Channel: channelOf(origin), Resources: resources, Prefer: []charm.Base{h.defaultBase},
		Architecture: cmp.Or(origin.Architecture, url.Architecture, h.architecture),
	}
	found.query.Base, _ = charm.SeriesBase(url.Series)
	if text := baseText(origin.Base); text != "" {
		if found.query.Base, err = charm.ParseBase(text); err != nil {
			return found, err
		}
	}
	// Clients repeat the revision that a channel gave them. The channel comes first, for its track and its resources.
	found.Release, err = h.Resolve(ctx, found.query)
	if wanted := origin.Revision; wanted != nil && *wanted >= 0 && (errors.Is(err, errors.NotFound) || err == nil && found.Revision != *wanted) {
		found.query.Revision = wanted
		found.Release, err = h.Resolve(ctx, found.query)
	}
	return found, err
}

func (l located) origin() params.CharmOrigin {
	return params.CharmOrigin{
		Source: sourceCharmhub, Type: l.Type, Hash: l.Download.SHA256, Revision: &l.Revision, Architecture: l.query.Architecture,
		Track: l.Channel.Track, Risk: l.Channel.Risk, Branch: l.Channel.Branch, Base: params.Base(l.Base),
	}
}

func resolveCharms(ctx context.Context, c *facade.Context, args params.ResolveCharmsArgs) (params.ResolveCharmsResults, error) {
	h, err := openHub(ctx, c, "")
	if err != nil {
		return params.ResolveCharmsResults{}, err
	}
	return params.ResolveCharmsResults{Results: each(args.Resolve, func(arg params.ResolveCharm) params.ResolveCharmResult {
		result, err := h.resolveCharm(ctx, arg)
		result.Error = facade.WireError(err)
		return result
	})}, nil
}

func (h hub) resolveCharm(ctx context.Context, arg params.ResolveCharm) (params.ResolveCharmResult, error) {
	result := params.ResolveCharmResult{SupportedSeries: []string{}, SupportedBases: []params.Base{}}
	url, err := parseReference(arg.Reference)
	if err != nil {
		return result, err
	}
	found, err := h.locate(ctx, url, arg.Origin, nil)
	if err != nil {
		return result, err
	}
	result.URL, result.Origin = releaseURL(found.query, found.Release), found.origin()
	if found.IsBundle() {
		return result, nil
	}
	ch, err := h.load(ctx, found.query, found.Release)
	if err != nil {
		return result, err
	}
	bases := ch.Bases()
	chosen := cmp.Or(found.Base, h.defaultBase)
	if found.Base == (charm.Base{}) && len(bases) > 0 && !slices.Contains(bases, chosen) {
		chosen = bases[0]
	}
	result.Origin.Base = params.Base(chosen)
	// python-libjuju takes the last.
	for _, base := range append(slices.DeleteFunc(bases, func(b charm.Base) bool { return b == chosen }), chosen) {
		result.SupportedBases = append(result.SupportedBases, params.Base(base))
		if series := base.Series(); series != "" {
			result.SupportedSeries = append(result.SupportedSeries, series)
		}
	}
	return result, nil
}

// locateExactly is locate for a URL that ResolveCharms may have given.
func locateExactly(ctx context.Context, h hub, reference string, origin params.CharmOrigin, resources map[string]int) (located, error) {
	url, err := parseReference(reference)
	if err != nil {
		return located{}, err
	}
	return h.locate(ctx, url, withRevision(origin, url), resources)
}

func addCharm(ctx context.Context, c *facade.Context, args params.AddCharmWithOrigin) (params.CharmOriginResult, error) {
	h, err := openHub(ctx, c, "")
	if err != nil {
		return params.CharmOriginResult{}, err
	}
	found, err := locateExactly(ctx, h, args.URL, args.Origin, nil)
	if err != nil {
		return params.CharmOriginResult{}, err
	}
	ch, err := h.load(ctx, found.query, found.Release)
	if err == nil {
		err = c.Model.AddCharmhubCharm(ctx, ch)
	}
	return params.CharmOriginResult{Origin: found.origin()}, err
}

func downloadInfos(ctx context.Context, c *facade.Context, args params.CharmURLAndOrigins) (params.DownloadInfoResults, error) {
	infos := params.DownloadInfoResults{Results: []params.DownloadInfoResult{}}
	h, err := openHub(ctx, c, "")
	if err != nil {
		return infos, err
	}
	for _, entity := range args.Entities {
		found, err := locateExactly(ctx, h, entity.URL, entity.Origin, nil)
		if err != nil {
			return infos, err
		}
		infos.Results = append(infos.Results, params.DownloadInfoResult{URL: found.Download.URL, Origin: found.origin()})
	}
	return infos, nil
}

// storeResources downloads those of the resources that are to come from Charmhub, and returns their pending ids.
func storeResources(ctx context.Context, c *facade.Context, application string, args params.AddPendingResourcesArgs) (map[string]string, error) {
	wanted, pinned := map[string]bool{}, map[string]int{}
	for _, resource := range args.Resources {
		if resource.Origin == params.ResourceOriginStore {
			if wanted[resource.Name] = true; resource.Revision >= 0 {
				pinned[resource.Name] = resource.Revision
			}
		}
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	h, err := openHub(ctx, c, application)
	if err != nil {
		return nil, err
	}
	found, err := locateExactly(ctx, h, args.URL, args.Origin, pinned)
	if err != nil {
		return nil, errors.Annotatef(err, "cannot add resources for %q", application)
	}
	return h.addResources(ctx, application, storedURL(args.URL), found.Release, func(name string) bool { return wanted[name] })
}

func deployFromRepository(ctx context.Context, c *facade.Context, args params.DeployFromRepositoryArgs) (params.DeployFromRepositoryResults, error) {
	return params.DeployFromRepositoryResults{Results: each(args.Args, func(arg params.DeployFromRepositoryArg) params.DeployFromRepositoryResult {
		result := params.DeployFromRepositoryResult{Errors: []*params.Error{}, PendingResourceUploads: []params.PendingResourceUpload{}}
		pinned, files := splitResources(arg.Resources)
		var err error
		if result.Info, err = deployRelease(ctx, c, arg, pinned, files); err != nil {
			result.Errors = append(result.Errors, facade.WireError(err))
		} else if !arg.DryRun {
			result.PendingResourceUploads = each(files, func(name string) params.PendingResourceUpload {
				return params.PendingResourceUpload{Name: name, Filename: arg.Resources[name], Type: "file"}
			})
		}
		return result
	})}, nil
}

// splitResources returns the revisions that are asked for, and the names of the resources that are files.
func splitResources(resources map[string]string) (pinned map[string]int, files []string) {
	pinned = map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		if revision, err := strconv.Atoi(resources[name]); err != nil {
			files = append(files, name)
		} else if revision >= 0 {
			pinned[name] = revision
		}
	}
	return pinned, files
}

func deployRelease(ctx context.Context, c *facade.Context, arg params.DeployFromRepositoryArg, pinned map[string]int, files []string) (info params.DeployFromRepositoryInfo, _ error) {
	channel, badChannel := charmhub.ParseChannel(arg.Channel)
	h, err := openHub(ctx, c, "")
	if err := cmp.Or(badChannel, err); err != nil {
		return info, err
	}
	found, err := locateExactly(ctx, h, arg.CharmName, params.CharmOrigin{
		Track: channel.Track, Risk: channel.Risk, Branch: channel.Branch,
		Revision: arg.Revision, Base: arg.Base, Architecture: *cmp.Or(arg.Constraints.Arch, new("")),
	}, pinned)
	if err != nil {
		return info, err
	}
	ch, err := h.load(ctx, found.query, found.Release)
	if err != nil {
		return info, err
	}
	request := deployRequest(arg, found, ch)
	for _, name := range files {
		if err := ch.Meta.CheckResource(name); err != nil {
			return info, errors.Annotatef(err, "cannot deploy %q", request.ApplicationName)
		}
	}
	info = params.DeployFromRepositoryInfo{
		Name: request.ApplicationName, Architecture: found.query.Architecture, Base: params.Base(found.Base),
		Channel: found.Channel.String(), Revision: found.Revision,
	}
	// A refusal then changes nothing, and comes before the resources, which may be large.
	err = checkBundleStep(ctx, c, bundle.Check{Charm: bundle.Charm{URL: ch.URL, Charm: ch.Charm}, Deploy: &request})
	if err != nil || arg.DryRun {
		return info, err
	}
	if err := c.Model.AddCharmhubCharm(ctx, ch); err != nil {
		return info, err
	}
	request.Resources, err = h.addResources(ctx, request.ApplicationName, ch.URL, found.Release, func(name string) bool {
		return ch.Meta.CheckResource(name) == nil && !slices.Contains(files, name)
	})
	if err != nil {
		return info, err
	}
	return info, deployApplication(ctx, c, request)
}

func deployRequest(arg params.DeployFromRepositoryArg, found located, ch state.Charm) params.ApplicationDeploy {
	request := params.ApplicationDeploy{
		ApplicationName: cmp.Or(arg.ApplicationName, ch.Meta.Name), CharmURL: ch.URL, CharmOrigin: new(found.origin()),
		NumUnits: *cmp.Or(arg.NumUnits, new(1)), ConfigYAML: arg.ConfigYAML, Constraints: arg.Constraints, Placement: arg.Placement,
		Force: arg.Force, Storage: arg.Storage, AttachStorage: arg.AttachStorage, Devices: arg.Devices, EndpointBindings: arg.EndpointBindings,
	}
	if arg.Trust {
		request.Config = map[string]string{trustKey: "true"}
	}
	return request
}
