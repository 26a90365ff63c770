// Package store is the controller's database: an embedded etcd member, a copy
// of its records in memory (the mirror), transactions and leases. No other
// package imports etcd, and no revision or lease id leaves this one.
//
// Records are JSON values under slash-separated keys. All access goes through a
// function that is handed one consistent snapshot, and the store notes what the
// function reads. Update commits only if none of that has changed, and Watch
// runs the function again only when some of it has.
//
// Every call sees all writes that were acknowledged before it began, on any
// member. A write is on disk before it is acknowledged, and is applied once
// however often it had to be sent. Without quorum, calls fail with ErrNoQuorum
// rather than answer from a stale mirror.
package store

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"gopkg.in/tomb.v2"

	"github.com/grigri-dev/grigri/internal/pki"
)

const (
	// ErrNoQuorum means that this member cannot reach a majority of the controllers.
	ErrNoQuorum = errors.ConstError("no quorum: a majority of the controllers is unreachable")
	// ErrLeaseNotHeld means that a write was fenced by a lease that its author has lost.
	ErrLeaseNotHeld = errors.ConstError("lease not held")
	// ErrRemoved means that the other members have gone on without this one, for good.
	ErrRemoved = errors.ConstError("this controller has been removed from the cluster")
	// ErrClosed means that the store has stopped.
	ErrClosed = errors.ConstError("store is closed")
)

// The layout of etcd's key space.
const (
	recordSpace  = "m/r/" // records
	leaseSpace   = "m/l/" // lease holders, each attached to an etcd lease
	mirrorSpace  = "m/"   // both of the above
	bulkSpace    = "b/"   // records that are read from disk
	deletedSpace = "d/"   // one marker for each directory that lost a key
	receiptSpace = "t/"   // one receipt for each recent transaction
	sweptKey     = "swept"
	formatKey    = "format"
)

// DefaultQuota is how many bytes a store may hold, unless its Config says otherwise.
const DefaultQuota = 4 << 30

const handOverTimeout = time.Second

// Config says how to run a member of the store.
type Config struct {
	// Dir holds the member's files.
	Dir string
	// Name tells this member from the others.
	Name string
	// PeerAddress is the ip:port on which this member listens for the others.
	// With no ip, it follows the address by which they know it.
	PeerAddress string
	// Advertise is the host:port on which they reach it, if that differs.
	Advertise string
	// PeerCA certifies members, and nothing else.
	PeerCA *pki.CA
	// Create allows a new, empty store when Dir holds none.
	Create bool
	// Join allows a learner to copy the store from the members at these addresses, when Dir holds none.
	Join []string
	// Secede makes this member the only one. Writes that only others had are lost.
	Secede bool
	// Format is the newest that may be opened, and that of a new store. Zero means FirstFormat.
	Format int
	// CreateFormat, if set, is that of a new store instead. It is for one that is to be loaded with an earlier release's items.
	CreateFormat int
	// Quota is how many bytes the store may hold. Zero means DefaultQuota.
	Quota int64
	// Ephemeral gives up fsync, and elects a leader at once. It is for tests.
	Ephemeral bool
	Clock     clock.Clock
	Logger    loggo.Logger

	// intercept lets a test come between the store and etcd, before either is in use.
	intercept func(clientv3.KV) clientv3.KV
}

func (c Config) validate() error {
	switch {
	case c.Dir == "":
		return errors.NotValidf("empty Dir")
	case c.Name == "":
		return errors.NotValidf("empty Name")
	case c.PeerCA == nil:
		return errors.NotValidf("nil PeerCA")
	case c.Clock == nil:
		return errors.NotValidf("nil Clock")
	}
	return nil
}

// Store is a running member. It is a worker, and safe for concurrent use.
type Store struct {
	config Config
	tomb   tomb.Tomb
	etcd   *embed.Etcd
	port   *peerPort
	client *clientv3.Client
	mirror *mirror
	quorum *quorum
	turns  turns
	// reserve keeps room on the disk for etcd.
	reserve *reserve
	// full asks for space to be reclaimed at once.
	full chan struct{}
	// inUse keeps etcd open, since it panics if called while it closes.
	inUse         sync.RWMutex
	defragmenting sync.Mutex
	// contended has, for each lease that is being taken, a channel that closes afterwards.
	contended sync.Map

	commits, conflicts atomic.Uint64
}

// Open starts the member. A member that is its cluster's only one is ready on
// return. Any other may still lack quorum, which Quorum and every call report.
func Open(ctx context.Context, config Config) (_ *Store, err error) {
	defer errors.DeferredAnnotatef(&err, "cannot open the store in %q", config.Dir)
	if err := config.validate(); err != nil {
		return nil, errors.Trace(err)
	}
	if config.Quota == 0 {
		config.Quota = DefaultQuota
	}
	reserve := openReserve(config)
	member, err := startEtcd(ctx, config)
	if err != nil {
		return nil, errors.Trace(err)
	}
	port := newPeerPort(member)
	if err := port.listen(config.listenAddress(member)); err != nil {
		member.Close()
		return nil, errors.Trace(err)
	}
	s := &Store{
		config:  config,
		reserve: reserve,
		etcd:    member,
		port:    port,
		client:  v3client.New(member.Server),
		mirror:  newMirror(config.newestFormat()),
		quorum:  newQuorum(),
		turns:   turns{room: make(chan struct{}, maxFirstAttempts), queue: make(chan struct{}, 1)},
		full:    make(chan struct{}, 1),
	}
	if config.intercept != nil {
		s.client.KV = config.intercept(s.client.KV)
	}
	s.tomb.Go(s.run)
	if err := s.prepare(ctx); err != nil {
		if cause := s.Close(); cause != nil {
			err = cause
		}
		return nil, errors.Trace(err)
	}
	return s, nil
}

// Kill asks the store to stop.
func (s *Store) Kill() { s.tomb.Kill(nil) }

// Wait returns once the store has stopped and released its files and port.
func (s *Store) Wait() error { return s.tomb.Wait() }

// Close stops the store and waits for it.
func (s *Store) Close() error {
	s.Kill()
	return s.Wait()
}

// Report describes the store in an engine report.
func (s *Store) Report() map[string]any {
	report := map[string]any{
		"quorum":   s.Quorum() == nil,
		"records":  s.mirror.current().entries.Len(),
		"watchers": s.mirror.watcherCount(),
		"quota":    s.config.Quota,
	}
	_ = s.use(func() error {
		report["members"] = len(s.etcd.Server.Cluster().Members())
		report["size"] = s.etcd.Server.Backend().SizeInUse()
		return nil
	})
	return report
}

func (s *Store) run() error {
	var tasks sync.WaitGroup
	ctx := s.tomb.Context(context.Background())
	for _, task := range []func(context.Context) error{s.feedMirror, s.trackQuorum, s.maintain, s.tendReserve, s.renewCertificate, s.tendStaging, s.followAddress} {
		tasks.Go(func() {
			if err := task(ctx); ctx.Err() == nil {
				s.tomb.Kill(err)
			}
		})
	}
	select {
	case <-s.tomb.Dying():
	case <-s.etcd.Server.StopNotify():
		// Nothing else makes etcd stop by itself and leave the process running.
		s.tomb.Kill(s.config.markRemoved())
	case err := <-s.port.failed:
		s.tomb.Kill(errors.Annotate(err, "cannot serve the store's peers"))
	}
	s.quorum.close()
	s.mirror.endTerm()
	tasks.Wait()

	s.inUse.Lock()
	defer s.inUse.Unlock()
	_ = s.client.Close() // It only reports its own cancellation.
	// A leader hands over as it closes, and would wait 7 seconds for a successor that has just gone.
	defer s.config.Clock.AfterFunc(handOverTimeout, s.etcd.Server.HardStop).Stop()
	s.etcd.Close()
	s.port.close()
	return nil
}

// use runs fn, which calls etcd, unless the store is stopping.
func (s *Store) use(fn func() error) error {
	if !s.inUse.TryRLock() {
		return ErrClosed
	}
	defer s.inUse.RUnlock()
	if !s.tomb.Alive() {
		return ErrClosed
	}
	return fn()
}

// prepare waits for a lone member to elect itself, and checks the format.
func (s *Store) prepare(ctx context.Context) error {
	if err := s.awaitElection(ctx); err != nil {
		return errors.Trace(err)
	}
	var found *clientv3.GetResponse
	err := s.use(func() (err error) {
		found, err = s.client.Get(ctx, formatKey, clientv3.WithSerializable())
		return err
	})
	switch {
	case err != nil:
		return errors.Trace(err)
	case len(found.Kvs) > 0:
		return s.config.checkFormat(string(found.Kvs[0].Value))
	case !s.config.Create:
		return nil
	}
	return s.call(ctx, func(ctx context.Context) error {
		_, err := s.client.Put(ctx, formatKey, strconv.Itoa(cmp.Or(s.config.CreateFormat, s.config.newestFormat())))
		return err
	})
}
