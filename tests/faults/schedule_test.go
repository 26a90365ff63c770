//go:build faults

package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

type kind string

const (
	kill   kind = "kill -9"
	freeze kind = "SIGSTOP"
	fill   kind = "full disk"
	// isolate cuts a machine off from everything.
	isolate kind = "isolation"
	// split cuts a machine off from the controllers, while clients still reach it.
	split kind = "split"
	// deafen is a split in one direction: the machine is heard, and hears nothing.
	deafen kind = "one-way split"
)

var kinds = []kind{kill, freeze, fill, isolate, split, deafen}

// sheltered is how many machines, from the first, are never killed or filled, so that their units have no excuse for an error.
const sheltered = 2

// A target is an index of the cluster's nodes, or one of these. A fault on a leader lasts until another has taken over.
const (
	responsibleController = -1
	leadingUnit           = -2
)

type fault struct {
	kind   kind
	target int
	// after is the time since the fault before began.
	after, hold time.Duration
}

// schedule deals the kinds in rounds. Every other round has a fault on the responsible controller, and
// one in twelve on the leading unit. The first round is all on controllers, and freezes the responsible one.
func schedule(seed uint64, count int) []fault {
	random := rand.New(rand.NewPCG(seed, 0))
	between := func(low, high time.Duration) time.Duration {
		return low + time.Duration(random.Int64N(int64(high-low)))
	}
	var faults []fault
	for round := 0; len(faults) < count; round++ {
		// A controller keeps its leases on a full disk.
		deposing := []kind{freeze, kill, split, isolate, deafen}[round/2%5]
		unseating := []kind{freeze, split, isolate}[round/12%3]
		for _, i := range random.Perm(len(kinds)) {
			f := fault{kinds[i], random.IntN(nodeCount), between(300*time.Millisecond, 2500*time.Millisecond), between(500*time.Millisecond, 4*time.Second)}
			switch {
			case round%2 == 0 && f.kind == deposing:
				f.target = responsibleController
			case round%12 == 3 && f.kind == unseating:
				f.target = leadingUnit
			case round == 0:
				f.target %= controllerCount
			case f.target >= controllerCount && (f.kind == kill || f.kind == fill):
				f.target = controllerCount + sheltered
			}
			faults = append(faults, f)
		}
	}
	return faults[:count]
}

// inflict returns once every fault has come and been mended. Faults overlap, though not on one machine.
func (s *clients) inflict(c *gc.C, faults []fault) {
	var mending sync.WaitGroup
	defer mending.Wait()
	for _, f := range faults {
		<-time.After(f.after)
		switch f.target {
		case responsibleController:
			s.deposeController(c, f.kind)
		case leadingUnit:
			s.deposeUnit(c, f.kind)
		default:
			mend := s.strike(c, f.kind, s.nodes[f.target])
			mending.Go(func() {
				<-time.After(f.hold)
				mend()
			})
		}
	}
}

// deposeController strikes as a machine is being started, since nothing can fence a call to a provider.
func (s *clients) deposeController(c *gc.C, k kind) {
	leader := func() (name string) {
		s.with(func() { name = s.responsibility.leader() })
		return name
	}
	s.awaitProgress(c)
	if len(s.machines) < maxAdded {
		root := filepath.Join(s.modelDir(), "machine-"+s.addMachine(c))
		c.Check(rig.Poll(time.Millisecond, func() bool {
			_, err := os.Stat(root)
			return err == nil
		}), jc.IsTrue, gc.Commentf("nothing made %s", root))
	}
	old := leader()
	defer s.strike(c, k, s.node(old))()
	s.Await(c, "a successor to "+old, func() bool { return leader() != old })
	// The successor has a moment in which to finish that start.
	<-time.After(2 * time.Second)
}

func (s *clients) deposeUnit(c *gc.C, k kind) {
	// A handover to the unit that is struck would keep the lease vacant.
	s.transferring.Lock()
	defer s.transferring.Unlock()
	s.awaitProgress(c)
	old := s.unitLeadership(c).leader()
	defer s.strike(c, k, s.node(s.hosts[old]))()
	s.Await(c, "a successor to "+old, func() bool { return s.unitLeadership(c).leader() != old })
}

// strike first waits until the node has no other fault.
func (cl *cluster) strike(c *gc.C, k kind, n *node) (mend func()) {
	note := func(event string) {
		c.Logf("%s: %s of %s %s", time.Now().UTC().Format("15:04:05.000"), k, n.name, event)
	}
	n.faulty.Lock()
	undo := cl.apply(c, k, n)
	note("began")
	return func() {
		defer n.faulty.Unlock()
		undo()
		note("ended")
	}
}

func (cl *cluster) apply(c *gc.C, k kind, n *node) (undo func()) {
	switch k {
	case kill:
		cutPower(c, n.root)
		return func() { n.boot(c) }
	case freeze:
		// One may have become another machine's program by the time that it stops.
		frozen := running(n.root)
		signal(frozen, syscall.SIGSTOP)
		return func() { signal(frozen, syscall.SIGCONT) }
	case fill:
		return n.fillDisk(c)
	case isolate:
		shell(c, "ip link set %s nomaster", n.name)
		return func() { shell(c, "ip link set %s master hub", n.name) }
	}
	peers := strings.Join(n.others(cl.controllers()), ",")
	const chain = "chain %[1]s { type filter hook %[1]s priority 0; ip %[2]s { %[3]s } drop; }; "
	chains := fmt.Sprintf(chain, "input", "saddr", peers)
	if k == split {
		chains += fmt.Sprintf(chain, "postrouting", "daddr", peers)
	}
	n.shell(c, `echo "table ip fault { %s}" | nft -f -`, chains)
	return func() { n.shell(c, "nft delete table ip fault") }
}

// fillDisk shrinks the disk to what is in use, again and again, so that it also takes what a controller frees.
func (n *node) fillDisk(c *gc.C) (undo func()) {
	resize := func(size string) error { return syscall.Mount("tmpfs", n.root, "", syscall.MS_REMOUNT, "size="+size) }
	// It fails if the use has grown meanwhile.
	shrink := func() bool {
		var disk syscall.Statfs_t
		return syscall.Statfs(n.root, &disk) == nil && resize(fmt.Sprint((disk.Blocks-disk.Bfree)*uint64(disk.Bsize))) == nil
	}
	c.Check(rig.Poll(time.Millisecond, shrink), jc.IsTrue)
	stop := make(chan struct{})
	var filling sync.WaitGroup
	filling.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(time.Second):
				shrink()
			}
		}
	})
	return func() {
		close(stop)
		filling.Wait()
		c.Check(resize(diskSize), jc.ErrorIsNil)
	}
}
