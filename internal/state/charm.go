package state

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/charm"
)

// A model keeps a few charms that no application uses, and any that are so new
// that their deployment may be on its way.
const (
	maxUnusedCharms     = 20
	maxUnusedCharmBytes = 1 << 30
	unusedCharmGrace    = time.Hour
)

// Charm is one revision of a charm that a model has.
type Charm struct {
	URL string `json:"url"`
	// Charm's Revision is the one in URL.
	charm.Charm
	// SHA256 and Size describe the archive in the blob store.
	SHA256 string    `json:"sha256"`
	Size   int64     `json:"size"`
	Added  time.Time `json:"added"`
}

// Charm returns the charm with the given URL.
func (v ModelView) Charm(url string) (Charm, error) {
	return find[Charm](v.r, v.keys.charm(url), "charm", url)
}

// Charms returns the model's charms in order of URL.
func (v ModelView) Charms() []Charm {
	charms := records[Charm](v.r, v.keys.charms())
	slices.SortFunc(charms, func(a, b Charm) int { return compareNames(a.URL, b.URL) })
	return charms
}

// CharmArgs describes an uploaded charm whose archive is in the blob store.
type CharmArgs struct {
	Charm *charm.Charm
	// Series, if any, becomes part of the URL.
	Series string
	SHA256 string
	Size   int64
}

// AddCharm records a local charm. Its revision is the one that it declares, or
// the next after any of that name that the model has had.
func (m *ModelState) AddCharm(ctx context.Context, args CharmArgs) (Charm, error) {
	name := args.Charm.Meta.Name
	added, err := change(ctx, m, func(t modelTxn) (Charm, error) {
		if err := t.checkModelAlive(); err != nil {
			return Charm{}, err
		}
		counter := t.keys.counter("charm/" + name)
		added := Charm{Charm: *args.Charm, SHA256: args.SHA256, Size: args.Size, Added: t.now}
		added.Revision = max(added.Revision, lookup[int](t.r, counter))
		added.URL = charm.URL{Schema: charm.SchemaLocal, Series: args.Series, Name: name, Revision: added.Revision}.String()
		if _, err := charm.ParseURL(added.URL); err != nil {
			return Charm{}, err
		}
		t.pruneCharms()
		t.tx.Put(counter, added.Revision+1)
		t.tx.Put(t.keys.charm(added.URL), added)
		return added, nil
	})
	return added, errors.Annotatef(err, "cannot add charm %q", name)
}

func (t modelTxn) pruneCharms() {
	// Most models are within the budget without a look at their units.
	if len(beyondCharmBudget(t.Charms())) == 0 {
		return
	}
	used := t.charmsInUse()
	excess := beyondCharmBudget(slices.DeleteFunc(t.Charms(), func(c Charm) bool { return used[c.URL] }))
	for _, old := range excess[:min(len(excess), batchSize)] {
		if t.now.Sub(old.Added) > unusedCharmGrace {
			t.tx.Delete(t.keys.charm(old.URL))
		}
	}
}

// beyondCharmBudget returns, oldest first, the charms that do not fit beside the newer ones.
func beyondCharmBudget(charms []Charm) []Charm {
	slices.SortStableFunc(charms, func(a, b Charm) int { return a.Added.Compare(b.Added) })
	var bytes int64
	for i, ch := range slices.Backward(charms) {
		if bytes += ch.Size; bytes > maxUnusedCharmBytes || len(charms)-i > maxUnusedCharms {
			return charms[:i+1]
		}
	}
	return nil
}
