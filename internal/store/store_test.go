package store_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	clientv3 "go.etcd.io/etcd/client/v3"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/porttest"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/internal/store/storetest"
)

type storeSuite struct{ fixture }

var _ = gc.Suite(&storeSuite{})

const writerDirEnv = "GRIGRI_TEST_STORE_WRITER"

// writeUntilKilled counts upwards in a store with production settings, and
// prints each count once it is acknowledged.
func writeUntilKilled(dir string) {
	ctx := context.Background()
	ca, err := pki.NewCA("peers", time.Now())
	if err != nil {
		panic(err)
	}
	s, err := store.Open(ctx, store.Config{
		Dir: dir, Name: "test", PeerAddress: "127.0.0.1:0", PeerCA: ca, Create: true,
		Clock: clock.WallClock, Logger: loggo.GetLogger("store"),
	})
	for err == nil {
		var n int
		if err = s.Update(ctx, func(tx *store.Tx) error {
			n, _ = store.Get[int](tx, "counter")
			tx.PutBulk("counter", n+1)
			return increment(tx)
		}); err == nil {
			_, err = fmt.Println(n + 1)
		}
	}
	panic(err)
}

func (s *storeSuite) TestAcknowledgedWritesSurviveKill(c *gc.C) {
	s.config = storetest.Config(c)
	s.config.Create = false
	acknowledged := 0
	for _, writes := range []int{1, 30} {
		writer := exec.CommandContext(s.ctx, os.Args[0])
		writer.Env, writer.Stderr = append(os.Environ(), writerDirEnv+"="+s.config.Dir), os.Stderr
		out, err := writer.StdoutPipe()
		c.Assert(err, jc.ErrorIsNil)
		c.Assert(writer.Start(), jc.ErrorIsNil)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			n, _ := strconv.Atoi(lines.Text())
			c.Check(n, jc.GreaterThan, acknowledged)
			acknowledged = n
			if writes--; writes == 0 {
				c.Check(writer.Process.Kill(), jc.ErrorIsNil)
			}
		}
		c.Assert(writer.Wait(), gc.ErrorMatches, "signal: killed")
	}
	c.Assert(acknowledged, jc.GreaterThan, 30)
	s.reopen(c)
	s.view(c, func(r store.Reader) {
		mirrored, _ := store.Get[int](r, "counter")
		bulk, _ := store.GetBulk[int](r, "counter")
		c.Check(mirrored, jc.GreaterThan, acknowledged-1)
		c.Check(bulk, gc.Equals, mirrored)
	})
}

func (s *storeSuite) TestRefusesToOpen(c *gc.C) {
	empty := storetest.Config(c)
	empty.Create = false
	_, err := store.Open(s.ctx, empty)
	c.Check(err, gc.ErrorMatches, `cannot open the store in ".*": it holds no data; .*`)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	c.Assert(err, jc.ErrorIsNil)
	defer listener.Close()
	taken := storetest.Config(c)
	taken.PeerAddress = listener.Addr().String()
	_, err = store.Open(s.ctx, taken)
	c.Check(err, gc.ErrorMatches, `.*address already in use`)

	_, err = s.store.Client().Put(s.ctx, "format", "99")
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(s.store.Close(), jc.ErrorIsNil)
	_, err = store.Open(s.ctx, s.config)
	c.Check(err, gc.ErrorMatches, `.*it has format 99, and this jujud reads format 1.*`)
}

// freeAddress stays reserved until the tests end.
func freeAddress(c *gc.C) string {
	address, _ := porttest.Reserve(c)
	return address
}

func (s *storeSuite) TestPeerPortNeedsThePeerCA(c *gc.C) {
	s.config.PeerAddress = freeAddress(c)
	s.reopen(c)
	ask := func(ca *pki.CA) (string, error) {
		pair, err := ca.IssuePeer(time.Now())
		c.Assert(err, jc.ErrorIsNil)
		cert, err := pair.TLS()
		c.Assert(err, jc.ErrorIsNil)
		config, err := pki.ClientConfig(s.config.PeerCA.PEM().Cert)
		c.Assert(err, jc.ErrorIsNil)
		config.ServerName, config.Certificates = pki.PeerName, []tls.Certificate{cert}
		conn, err := tls.Dial("tcp", s.config.PeerAddress, config)
		if err != nil {
			return "", err
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "GET /version HTTP/1.0\r\n\r\n")
		return bufio.NewReader(conn).ReadString('\n')
	}
	status, err := ask(s.config.PeerCA)
	c.Check(err, jc.ErrorIsNil)
	c.Check(status, jc.Contains, "200 OK")
	_, err = ask(storetest.Config(c).PeerCA)
	c.Check(err, gc.NotNil)
}

func (s *storeSuite) TestTwoMembersThroughLossOfQuorum(c *gc.C) {
	s.config = storetest.Config(c)
	s.config.PeerAddress, s.config.Ephemeral = freeAddress(c), false
	s.reopen(c)
	joined, second := s.grow(c, "second")
	c.Assert(joined.Close(), jc.ErrorIsNil)
	// It may have handed over the lead as it went.
	s.eventually(c, "quorum goes", func() bool { return s.store.Quorum() != nil })

	// Without quorum a member says so: to a watcher, and also after a restart.
	c.Check(s.store.Watch(s.ctx, func(store.Reader) (bool, error) { return false, nil }), jc.Satisfies, is(store.ErrNoQuorum))
	c.Check(s.store.Update(s.ctx, increment), jc.Satisfies, is(store.ErrNoQuorum))
	s.config.Create = false
	s.reopen(c)
	c.Check(s.store.Quorum(), jc.Satisfies, is(store.ErrNoQuorum))
	c.Check(s.store.View(s.ctx, func(store.Reader) error { return nil }), jc.Satisfies, is(store.ErrNoQuorum))

	other := s.open(c, second)
	defer func() { c.Check(other.Close(), jc.ErrorIsNil) }()
	s.eventually(c, "quorum returns", func() bool { return s.store.Quorum() == nil && other.Quorum() == nil })
	var wg sync.WaitGroup
	for _, member := range []*store.Store{s.store, other} {
		wg.Go(func() {
			for range 10 {
				c.Check(member.Update(s.ctx, increment), jc.ErrorIsNil)
			}
			for range 2 {
				granted, err := member.Claim(s.ctx, "lead", "a", time.Hour)
				c.Check(err, jc.ErrorIsNil)
				c.Check(granted, jc.IsTrue)
			}
		})
	}
	wg.Wait()
	c.Check(s.number(c, "counter"), gc.Equals, 20)
}

func (s *storeSuite) TestMaintenanceLeavesOnlyRecordsAndThenRests(c *gc.C) {
	compactor := s.store.NewCompactor()
	s.update(c, populate)
	s.update(c, deleteKey("a/1"))
	tick := func() int64 {
		c.Assert(compactor.Compact(s.ctx), jc.ErrorIsNil)
		return s.store.Revision()
	}
	written := tick()
	swept := tick()
	c.Check(swept, gc.Equals, written+1)
	for _, space := range []string{"d/", "t/"} {
		left, err := s.store.Client().Get(s.ctx, space, clientv3.WithPrefix())
		c.Assert(err, jc.ErrorIsNil)
		c.Check(left.Kvs, gc.HasLen, 0)
	}
	_, err := s.store.Client().Get(s.ctx, "format", clientv3.WithRev(written-1))
	c.Check(err, gc.ErrorMatches, ".*compacted")
	c.Check(tick(), gc.Equals, swept)
	c.Check(tick(), gc.Equals, swept)
}

func (s *storeSuite) TestFullStoreAllowsRemovalAndRecovers(c *gc.C) {
	s.config.Quota = 1 << 20
	s.reopen(c)
	large, written := strings.Repeat("x", 256<<10), 0
	grow := func() error {
		written++
		return s.store.Update(s.ctx, func(tx *store.Tx) error { tx.PutBulk(fmt.Sprint("large/", written), large); return nil })
	}
	var err error
	s.eventually(c, "the store is full", func() bool {
		// etcd measures its size when it flushes, which it does only now and then.
		s.store.Flush()
		err = grow()
		return err != nil
	})
	c.Check(err, jc.Satisfies, is(errors.QuotaLimitExceeded))
	c.Check(err, gc.ErrorMatches, ".*it holds its limit of 1.0 MiB; remove .*")

	s.update(c, func(tx *store.Tx) { tx.Reclaims(); tx.PutBulk("large/tombstones", large) })
	s.update(c, func(tx *store.Tx) { tx.DeleteBulkPrefix("large/"); tx.Put("removed", large) })
	s.reopen(c)
	s.eventually(c, "there is room", func() bool { return grow() == nil })
}

func (s *storeSuite) TestReadFromDiskOutlivesCompaction(c *gc.C) {
	s.update(c, populate)
	for name, run := range map[string]func(func(store.Reader)) error{
		"View": func(read func(store.Reader)) error {
			return s.store.View(s.ctx, func(r store.Reader) error { read(r); return nil })
		},
		"Watch": func(read func(store.Reader)) error {
			return s.store.Watch(s.ctx, func(r store.Reader) (bool, error) { read(r); return true, nil })
		},
		"Update": func(read func(store.Reader)) error {
			return s.store.Update(s.ctx, func(tx *store.Tx) error { read(tx); return nil })
		},
	} {
		c.Log(name)
		var once sync.Once
		var got int
		c.Check(run(func(r store.Reader) {
			once.Do(func() {
				c.Assert(s.store.Update(s.ctx, increment), jc.ErrorIsNil)
				c.Assert(s.store.Tidy(s.ctx), jc.ErrorIsNil)
			})
			got, _ = store.GetBulk[int](r, "a/1")
		}), jc.ErrorIsNil)
		c.Check(got, gc.Equals, 1)
	}
}

// A log of over 100 entries is compacted as it is replayed, which a campaign must not overtake.
func (s *storeSuite) TestLoneMemberElectsItselfAfterEveryRestart(c *gc.C) {
	for round := range 10 {
		for i := range 30 {
			s.put(c, "n", 30*round+i)
		}
		s.reopen(c)
		c.Assert(s.number(c, "n"), gc.Equals, 30*round+29)
	}
}
