package state

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
)

const (
	// An upload that no deploy or refresh takes up is forgotten.
	pendingResourceLifetime = 6 * time.Hour
	maxPendingResources     = 1000
	pendingResourceExpiry   = "pending-resource-expiry"
)

// Resource is the content of one of an application's resources, in the blob store.
type Resource struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	// SHA384 is Juju's fingerprint, in hex.
	SHA384 string `json:"sha384"`
	Size   int64  `json:"size"`
	// Origin is "upload" or "store". Only the latter has a Revision.
	Origin   string    `json:"origin"`
	Revision int       `json:"revision,omitempty"`
	Username string    `json:"username,omitempty"`
	Added    time.Time `json:"added"`
}

// pendingResource waits for a deploy or refresh. It has no SHA256 until it is uploaded.
type pendingResource struct {
	Application string `json:"application"`
	Resource
}

func (k modelKeys) pendingResources() string         { return k.root() + "pending-resources/" }
func (k modelKeys) unitResources(unit string) string { return k.root() + "unit-resources/" + unit }

// AddPendingResources returns an id for each of a charm's named resources, to upload
// it under and then to give to Deploy or Refresh. The application need not exist.
func (m *ModelState) AddPendingResources(ctx context.Context, application, charmURL string, names []string) ([]string, error) {
	ids, err := change(ctx, m, func(t modelTxn) (ids []string, _ error) {
		ch, err := t.Charm(charmURL)
		if err != nil {
			return nil, err
		}
		if len(store.Keys(t.r, t.keys.pendingResources()))+len(names) > maxPendingResources {
			return nil, refuse(errors.QuotaLimitExceeded, "a model may have at most %d that wait for a deploy or refresh", maxPendingResources)
		}
		for _, name := range names {
			if err := ch.Meta.CheckResource(name); err != nil {
				return nil, err
			}
			id := strconv.Itoa(t.reserve("pending-resource", 1))
			t.tx.Put(t.keys.pendingResources()+id, pendingResource{Application: application, Resource: Resource{Name: name}})
			t.schedule(pendingResourceExpiry, id, pendingResourceLifetime)
			ids = append(ids, id)
		}
		return ids, t.checkModelAlive()
	})
	return ids, errors.Annotatef(err, "cannot add resources for %q", application)
}

func (v ModelView) pendingResource(application, name, id string) (pendingResource, error) {
	pending, ok := store.Get[pendingResource](v.r, v.keys.pendingResources()+id)
	if !ok || pending.Application != application || pending.Name != name {
		return pendingResource{}, refuse(errors.NotFound, "pending resource %.64q for %q not found: it has been used or has expired\nUpload it again.", id, name)
	}
	return pending, nil
}

// CheckSetResource says why SetResource would refuse, before the content is sent.
func (v ModelView) CheckSetResource(application, name, pendingID string) error {
	if pendingID != "" {
		_, err := v.pendingResource(application, name, pendingID)
		return err
	}
	owner, err := v.Application(application)
	if err != nil {
		return err
	}
	return lookup[Charm](v.r, v.keys.charm(owner.CharmURL)).Meta.CheckResource(name)
}

// SetResource records content that is in the blob store: under pendingID, or
// if that is empty as the application's own, which its units then hear of.
func (m *ModelState) SetResource(ctx context.Context, application, pendingID string, resource Resource) error {
	err := m.update(ctx, func(t modelTxn) error {
		if err := t.CheckSetResource(application, resource.Name, pendingID); err != nil {
			return err
		}
		resource.Added = t.now
		if pendingID != "" {
			t.tx.Put(t.keys.pendingResources()+pendingID, pendingResource{Application: application, Resource: resource})
			return nil
		}
		owner := lookup[Application](t.r, t.keys.application(application))
		if owner.Resources == nil {
			owner.Resources = make(map[string]Resource)
		}
		owner.Resources[resource.Name] = resource
		t.tx.Put(t.keys.application(application), owner)
		return nil
	})
	return errors.Annotatef(err, "cannot set resource %q of %q", resource.Name, application)
}

// takeResources returns the resources that an application is to have with a
// charm: the pending ones, which it uses up, and those of its own that still apply.
func (t modelTxn) takeResources(application Application, ch Charm, pendingIDs map[string]string) (map[string]Resource, error) {
	resources := make(map[string]Resource)
	for name, resource := range application.Resources {
		if ch.Meta.CheckResource(name) == nil {
			resources[name] = resource
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pendingIDs)) {
		if err := ch.Meta.CheckResource(name); err != nil {
			return nil, err
		}
		pending, err := t.pendingResource(application.Name, name, pendingIDs[name])
		if err != nil {
			return nil, err
		}
		// Juju's clients also make a pending resource for one that they do not upload.
		if pending.SHA256 != "" {
			resources[name] = pending.Resource
		}
		t.tx.Delete(t.keys.pendingResources() + pendingIDs[name])
		t.unschedule(pendingResourceExpiry, pendingIDs[name])
	}
	return resources, nil
}

func resourceRefs(application Application, ch Charm) map[string]agentapi.ResourceRef {
	if len(ch.Meta.Resources) == 0 {
		return nil
	}
	refs := make(map[string]agentapi.ResourceRef)
	for name, declared := range ch.Meta.Resources {
		content := application.Resources[name]
		refs[name] = agentapi.ResourceRef{Filename: cmp.Or(declared.Filename, name), SHA256: content.SHA256, Size: content.Size}
	}
	return refs
}

// UnitResources returns the resources that a unit has fetched.
func (v ModelView) UnitResources(unit string) map[string]Resource {
	return lookup[map[string]Resource](v.r, v.keys.unitResources(unit))
}

// NoteResource records that a unit has fetched a resource. Content that the
// application has forgotten meanwhile is ignored.
func (m *ModelState) NoteResource(ctx context.Context, unit, name, sha256 string) error {
	err := m.asUnit(ctx, unit, func(t modelTxn, u Unit) error {
		for _, release := range lookup[Application](t.r, t.keys.application(u.Application())).allReleases() {
			if resource, ok := release.Resources[name]; ok && resource.SHA256 == sha256 {
				fetched := make(map[string]Resource)
				maps.Copy(fetched, t.UnitResources(unit))
				fetched[name] = resource
				t.tx.Put(t.keys.unitResources(unit), fetched)
				break
			}
		}
		return nil
	})
	return errors.Annotatef(err, "cannot record resource %q", name)
}

func (v ModelView) resourceBlobs() []string {
	var hashes []string
	for _, application := range v.Applications() {
		for _, release := range application.allReleases() {
			for _, resource := range release.Resources {
				hashes = append(hashes, resource.SHA256)
			}
		}
	}
	for _, pending := range records[pendingResource](v.r, v.keys.pendingResources()) {
		if pending.SHA256 != "" {
			hashes = append(hashes, pending.SHA256)
		}
	}
	return hashes
}
