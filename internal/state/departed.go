package state

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/store"
)

// Charms may read a removed unit's databag for as long as the relation exists,
// which for peers is the application's whole life. Such databags are much alike
// and never change, so they are compressed together.
const (
	unitsPerPack = 64
	// maxPackedSize keeps a pack cheap to rewrite. A larger databag stays as it is.
	maxPackedSize = 4 << 10
)

// pack holds the databags, in one relation, of removed units with neighbouring numbers.
type pack struct {
	// Zlib is the JSON of the databags, by unit.
	Zlib []byte `json:"zlib"`
}

// pack lies among the relation's databags, so that it goes with them.
func (k modelKeys) pack(id int, unit string) string {
	application, digits, _ := strings.Cut(unit, "/")
	number, _ := strconv.Atoi(digits) // No pack holds a name without a number.
	return k.databags(id) + application + "/pack-" + strconv.Itoa(number/unitsPerPack)
}

func newPack(bags map[string]settings) (pack, error) {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	if err := json.NewEncoder(w).Encode(bags); err != nil {
		return pack{}, errors.Trace(err)
	}
	err := w.Close()
	return pack{Zlib: packed.Bytes()}, errors.Trace(err)
}

func (p pack) open() (map[string]settings, error) {
	bags := map[string]settings{}
	if p.Zlib == nil {
		return bags, nil
	}
	r, err := zlib.NewReader(bytes.NewReader(p.Zlib))
	if err == nil {
		err = json.NewDecoder(r).Decode(&bags)
	}
	return bags, errors.Annotate(err, "cannot unpack the databags of removed units")
}

// packDatabags packs the databags of a unit that is being removed. One that
// cannot be packed is as readable where it is, so the removal goes on.
func (t modelTxn) packDatabags(unit string) {
	for _, id := range t.relationIDs(applicationOf(unit)) {
		key, packKey := t.keys.databags(id)+unit, t.keys.pack(id, unit)
		bag, ok := store.Get[settings](t.r, key)
		if !ok || checkSize("a packed databag", bag.Values, maxPackedSize) != nil {
			continue
		}
		bags, err := lookup[pack](t.r, packKey).open()
		if err != nil {
			continue
		}
		bags[unit] = bag
		if packed, err := newPack(bags); err == nil {
			t.tx.Put(packKey, packed)
			t.tx.Delete(key)
		}
	}
}

// findDatabag returns the databag of an application, or of a unit that may have been removed.
func (v ModelView) findDatabag(id int, owner string) (settings, bool, error) {
	if bag, ok := store.Get[settings](v.r, v.keys.databags(id)+owner); ok || !strings.Contains(owner, "/") {
		return bag, ok, nil
	}
	bags, err := lookup[pack](v.r, v.keys.pack(id, owner)).open()
	bag, ok := bags[owner]
	return bag, ok, err
}
