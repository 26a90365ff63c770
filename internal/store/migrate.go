package store

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// A migration's writes are staged beside the records, where no reader looks.
// One transaction then switches the format. From that moment the mirror shows
// nothing new until every staged write has been moved into place, which any
// member can finish. So readers see all of a migration or none of it, and one
// that stops before the switch has changed no record.

const (
	// FirstFormat is that of a store that has had no migration.
	FirstFormat = 1

	// stagingSpace has each staged write under its own key. An empty value is a deletion.
	stagingSpace = "s/"
	stagingBatch = 1000
	// settlingBatch is small because a range is read before its size is known.
	settlingBatch = 100
	stagingBytes  = 4 << 20
	settleRetry   = time.Second
)

// ErrNewerFormat means that a later release has migrated the store.
const ErrNewerFormat = errors.ConstError("the store has a newer format")

const errAbandoned = errors.ConstError("the migration was called off, or taken over")

// Migration takes the store from one format to the next. In a list of them, the
// first leaves FirstFormat.
type Migration struct {
	Description string
	// Run has no limit on its writes, which are held in memory. Like the function
	// given to Update it may be called again, and must have no other effect.
	Run func(*Tx) error
}

// Format returns the version of the layout of keys and records.
func Format(r Reader) int {
	format, _ := get[int](r.reader(), formatKey)
	return cmp.Or(format, FirstFormat)
}

func (c Config) newestFormat() int { return cmp.Or(c.Format, FirstFormat) }

func (c Config) checkFormat(found string) error {
	if format, err := strconv.Atoi(found); err != nil || format > c.newestFormat() {
		return errors.WithType(errors.Errorf(
			"it has format %s, and this jujud reads format %d; run the version that wrote it", found, c.newestFormat()), ErrNewerFormat)
	}
	return nil
}

// Rehearse runs the migrations that the store has yet to have on a snapshot,
// and discards their writes. Other writers go on meanwhile.
func (s *Store) Rehearse(ctx context.Context, migrations []Migration) error {
	_, err := s.draft(ctx, migrations, func(*Tx) error { return nil })
	return err
}

// Migrate pauses writes, together with those of begin, and runs the migrations
// that the store has yet to have and then finish. All of that takes effect with
// the new format, as does the end of the pause.
//
// After a failure writes stay paused: call Migrate again, or Resume.
func (s *Store) Migrate(ctx context.Context, migrations []Migration, begin, finish func(*Tx) error) error {
	var paused string
	err := s.Update(ctx, func(tx *Tx) error {
		paused = tx.pause()
		return begin(tx)
	})
	if err != nil {
		return errors.Trace(err)
	}
	whilePaused := func(operations ...clientv3.Op) error {
		applied, err := s.applyIf(ctx, clientv3.Compare(clientv3.Value(gateKey), "=", paused), operations...)
		if err == nil && !applied {
			return errAbandoned
		}
		return err
	}
	if err := whilePaused(clientv3.OpDelete(stagingSpace, clientv3.WithPrefix())); err != nil {
		return err
	}
	writes, err := s.draft(ctx, migrations, finish)
	if err != nil {
		return err
	}
	if err := stage(writes, whilePaused); err != nil {
		return errors.Annotate(err, "cannot stage the migration")
	}

	format := FirstFormat + len(migrations)
	switchErr := whilePaused(gate{Format: format, Settling: true}.put(), clientv3.OpPut(formatKey, strconv.Itoa(format)))
	// The switch may have been sent twice, so only the format tells whether it applied.
	return s.View(ctx, func(r Reader) error {
		if Format(r) == format {
			return nil
		}
		return errors.Annotate(switchErr, "cannot switch the store's format")
	})
}

// CatchUp is Migrate for a store that nobody uses yet, and that may need none.
func (s *Store) CatchUp(ctx context.Context, migrations []Migration) error {
	behind := false
	err := s.View(ctx, func(r Reader) error {
		behind = Format(r) < FirstFormat+len(migrations)
		return nil
	})
	if err != nil || !behind {
		return err
	}
	nothing := func(tx *Tx) error {
		tx.Reclaims()
		return nil
	}
	return s.Migrate(ctx, migrations, nothing, nothing)
}

// draft returns the writes that would bring the current snapshot to the newest format.
func (s *Store) draft(ctx context.Context, migrations []Migration, finish func(*Tx) error) (writes tree, _ error) {
	err := s.View(ctx, func(r Reader) error {
		writes = newTree()
		tx := &Tx{view: view{store: s, ctx: ctx, snap: r.reader().snap, writes: &writes}}
		defer func() { r.reader().fail(tx.err) }()
		for i := Format(r) - FirstFormat; i < len(migrations); i++ {
			if err := tx.outcome(migrations[i].Run(tx)); err != nil {
				return errors.Annotatef(err, "cannot %s, for format %d", migrations[i].Description, FirstFormat+i+1)
			}
		}
		if err := finish(tx); err != nil {
			return err
		}
		return s.checkDraft(tx)
	})
	return writes, err
}

// checkDraft refuses what could be staged, and then not be moved into place.
func (s *Store) checkDraft(tx *Tx) (err error) {
	var size int64
	tx.writes.under("", func(e *entry) bool {
		if size += int64(e.size()); e.size() > maxBytes {
			err = overLimit("cannot migrate the store: record %q would be too large", e.key)
		}
		return err == nil
	})
	return cmp.Or(err, s.use(func() error {
		// Each write is stored twice: staged, and in place.
		if s.etcd.Server.Backend().SizeInUse()+2*size > s.config.Quota+s.config.Quota/2 {
			return s.refuseAsFull()
		}
		return nil
	}))
}

func stage(writes tree, apply func(...clientv3.Op) error) (err error) {
	var batch []clientv3.Op
	size := 0
	writes.under("", func(e *entry) bool {
		batch, size = append(batch, clientv3.OpPut(stagingSpace+e.key, string(e.value))), size+e.size()
		if len(batch) == stagingBatch || size >= stagingBytes {
			err, batch, size = apply(batch...), nil, 0
		}
		return err == nil
	})
	if err != nil {
		return err
	}
	return apply(batch...)
}

func (g gate) put() clientv3.Op {
	encoded, _ := json.Marshal(g) // It has only plain fields.
	return clientv3.OpPut(gateKey, string(encoded))
}

func (s *Store) applyIf(ctx context.Context, condition clientv3.Cmp, operations ...clientv3.Op) (applied bool, _ error) {
	err := s.call(ctx, func(ctx context.Context) error {
		response, err := s.client.Txn(ctx).If(condition).Then(operations...).Commit()
		applied = err == nil && response.Succeeded
		return err
	})
	return applied, err
}

// withhold reports whether entries are not to be shown, being half migrated or
// beyond this release. Only the mirror's feeder calls it.
func (m *mirror) withhold(entries tree) bool {
	e := entries.find(gateKey)
	if e != m.gate.Swap(e) {
		select {
		case m.gateMoved <- struct{}{}:
		default:
		}
	}
	g := decodeGate(e)
	return g.Settling || g.Format > m.newestFormat
}

func decodeGate(e *entry) (g gate) {
	if e != nil {
		g, _ = decode[gate](&view{}, e)
	}
	return g
}

// tendStaging moves what a migration has staged into place once the format has
// been switched, and deletes it if the migration was abandoned.
func (s *Store) tendStaging(ctx context.Context) error {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.mirror.gateMoved:
		case <-retry:
		}
		e := s.mirror.gate.Load()
		g := decodeGate(e)
		if err := s.config.checkFormat(strconv.Itoa(g.Format)); err != nil {
			return errors.Annotate(err, "cannot use the store")
		}
		if retry = nil; e == nil || g.Pause != "" {
			continue
		}
		if err := s.emptyStaging(ctx, g, e.modified); err != nil && ctx.Err() == nil {
			s.config.Logger.Warningf("cannot finish with the store's migration, and will try again: %v", err)
			retry = s.config.Clock.After(settleRetry)
		}
	}
}

// emptyStaging acts for as long as the gate stays at the given revision. Nothing
// else writes a record while it says Settling, so members may repeat each other's work.
func (s *Store) emptyStaging(ctx context.Context, g gate, revision int64) error {
	unmoved := clientv3.Compare(clientv3.ModRevision(gateKey), "=", revision)
	for {
		var staged *clientv3.GetResponse
		err := s.use(func() (err error) {
			staged, err = s.client.Get(ctx, stagingSpace, clientv3.WithPrefix(), clientv3.WithLimit(settlingBatch), clientv3.WithSerializable())
			return err
		})
		switch {
		case err != nil || len(staged.Kvs) == 0 && !g.Settling:
			return err
		case len(staged.Kvs) == 0:
			_, err := s.applyIf(ctx, unmoved, gate{Format: g.Format}.put())
			return err
		case !g.Settling:
			_, err := s.applyIf(ctx, unmoved, clientv3.OpDelete(stagingSpace, clientv3.WithPrefix()))
			return err
		}
		var batch []clientv3.Op
		for i, size := 0, 0; i < len(staged.Kvs) && size < stagingBytes; i++ {
			from, value := string(staged.Kvs[i].Key), string(staged.Kvs[i].Value)
			move := clientv3.OpPut(strings.TrimPrefix(from, stagingSpace), value)
			if value == "" {
				move = clientv3.OpDelete(strings.TrimPrefix(from, stagingSpace))
			}
			batch, size = append(batch, move, clientv3.OpDelete(from)), size+len(from)+len(value)
		}
		if applied, err := s.applyIf(ctx, unmoved, batch...); !applied {
			return err
		}
	}
}
