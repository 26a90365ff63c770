package controller

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/peers"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/provider/providers"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

const (
	firstSeatRetry = 100 * time.Millisecond
	lastSeatRetry  = 2 * time.Second
	// equipTimeout keeps a cloud that hangs from holding up the other machines.
	equipTimeout = 30 * time.Second
)

// peerGrouper keeps the store's members in step with the controller machines.
// Each step changes the store first and the record after, and is safe to repeat.
func peerGrouper(env common.Env) dependency.Manifold {
	return engine.Manifold1(stateKey, func(ctx context.Context, kept backend) error {
		g := grouper{backend: kept, primacy: kept.state.Primacy(kept.peers.Self()), clock: env.Clock, logger: env.Logger("peergrouper")}
		return g.run(ctx)
	})
}

type grouper struct {
	backend
	primacy state.Primacy
	clock   clock.Clock
	logger  loggo.Logger
}

// seating is all that the records say about the controllers.
type seating struct {
	Controller state.Controller
	Machines   []state.Machine
	// Started has the waiting machines whose agents run.
	Started map[string]bool
}

func readSeating(v state.View) (seating, error) {
	controller, err := v.Controller()
	if err != nil {
		return seating{}, errors.Trace(err)
	}
	model, err := v.In(controller.ModelUUID)
	if err != nil {
		return seating{}, errors.Trace(err)
	}
	s := seating{Controller: controller, Machines: v.ControllerMachines(), Started: map[string]bool{}}
	for _, machine := range s.Machines {
		if machine.Seat.Stage == state.Waiting {
			s.Started[machine.ID] = model.MachineStatus(machine.ID).Agent.Status == status.Started
		}
	}
	return s, nil
}

// checkAddressFree refuses an address that the cloud has given out again while its last holder is still a member.
func (s seating) checkAddressFree(machine state.Machine) error {
	for _, other := range s.Machines {
		if other.ID != machine.ID && other.Seat.Host == machine.Seat.Host {
			return errors.Errorf("controller machine %s is known by the same address; if it is gone, run \"grigri remove-machine -m controller %[1]s --force\"", other.ID)
		}
	}
	return nil
}

func (g grouper) run(ctx context.Context) error {
	for delay := firstSeatRetry; ; {
		seen, err := state.Read(ctx, g.state, readSeating)
		if err != nil {
			return errors.Trace(err)
		}
		blocked, err := g.converge(ctx, seen)
		if err != nil {
			return errors.Trace(err)
		}
		if blocked {
			select {
			case <-ctx.Done():
				return nil
			case <-g.clock.After(delay):
				delay = min(delay*3/2, lastSeatRetry)
			}
			continue
		}
		delay = firstSeatRetry
		err = g.state.Watch(ctx, func(v state.View) (changed bool, _ error) {
			latest, err := readSeating(v)
			return !reflect.DeepEqual(latest, seen), err
		})
		if err != nil {
			return errors.Trace(err)
		}
	}
}

// converge takes each machine one step on, and shows in its status why it cannot.
func (g grouper) converge(ctx context.Context, s seating) (blocked bool, _ error) {
	members, err := g.store.Members(ctx)
	if err != nil {
		return false, errors.Trace(err)
	}
	for _, member := range members {
		// A machine that is removed as it is let in leaves a learner behind.
		if !member.Voter && !slices.ContainsFunc(s.Machines, func(m state.Machine) bool { return memberName(m) == member.Name }) {
			if err := g.store.Remove(ctx, member.Name); err != nil {
				return false, errors.Annotatef(err, "cannot remove %s from the store", member.Name)
			}
		}
	}
	for _, machine := range s.Machines {
		var member store.Member
		if i := slices.IndexFunc(members, func(m store.Member) bool { return m.Name == memberName(machine) }); i >= 0 {
			member = members[i]
		}
		problem := ""
		if err := g.step(ctx, s, machine, member); ctx.Err() != nil {
			return false, ctx.Err()
		} else if err != nil {
			blocked, problem = true, err.Error()
		}
		if problem != machine.Seat.Problem {
			if err := g.primacy.SetSeatProblem(ctx, machine.ID, problem); err != nil && !errors.Is(err, errors.NotFound) {
				return false, errors.Trace(err)
			}
		}
	}
	return blocked, nil
}

func memberName(machine state.Machine) string { return names.NewMachineTag(machine.ID).String() }

// step is given a zero member for a machine that the store does not have.
func (g grouper) step(ctx context.Context, s seating, machine state.Machine, member store.Member) error {
	// moved is the machine as it would be with the address that it has now.
	moved := machine
	moved.Seat.Host = machine.PrivateAddress()
	switch {
	case machine.Seat.Leaving != nil:
		return errors.Annotate(g.dismiss(ctx, s, machine, member), "waiting to give up its vote")
	case machine.Seat.Stage == state.Waiting:
		return errors.Annotate(g.admit(ctx, s, moved, member), "waiting to join the controllers")
	case member.Name == "":
		// Only a recovery does that, and the store was not ready to tell when it opened.
		if err := finishRecovery(ctx, g.state, g.peers.Self(), g.logger); err != nil {
			return err
		}
		return g.primacy.Unseat(ctx, machine.ID)
	case len(s.Machines) == 1 && machine.Seat.Host == "":
		return nil
	case moved.Seat.Host != machine.Seat.Host || member.Address != moved.SeatAddress(s.Controller.StatePort):
		return errors.Annotatef(g.readdress(ctx, s, moved), "cannot move its controller to %q", moved.Seat.Host)
	case machine.Seat.Stage == state.Learning:
		return errors.Annotate(g.promote(ctx, s, machine, member), "waiting for a vote")
	}
	return nil
}

func (g grouper) admit(ctx context.Context, s seating, machine state.Machine, member store.Member) error {
	if !s.Started[machine.ID] || machine.Seat.Host == "" {
		// The machine's own status says what it waits for.
		return nil
	}
	for _, other := range s.Machines {
		if other.HasVote() && other.Seat.Host == "" {
			return errors.Errorf("machine %s has yet to give its address", other.ID)
		}
	}
	if err := s.checkAddressFree(machine); err != nil {
		return err
	}
	if member.Name == "" {
		if err := g.equip(ctx, s.Controller, machine, true); err != nil {
			return err
		}
		if err := g.store.AddLearner(ctx, memberName(machine), machine.SeatAddress(s.Controller.StatePort)); err != nil {
			return err
		}
	}
	g.logger.Infof("machine %s is copying the store", machine.ID)
	return g.primacy.SetSeat(ctx, machine.ID, state.Learning, machine.Seat.Host)
}

// readdress believes a new address only if a controller answers there, since a slip could cost the quorum.
func (g grouper) readdress(ctx context.Context, s seating, machine state.Machine) error {
	if machine.Seat.Host == "" {
		return errors.New("the machine has no address")
	}
	if err := s.checkAddressFree(machine); err != nil {
		return err
	}
	if machine.HasVote() && !g.store.Alone() {
		if _, err := g.missingBlobs(ctx, s, machine); err != nil {
			return err
		}
	}
	if err := g.store.Readdress(ctx, memberName(machine), machine.SeatAddress(s.Controller.StatePort)); err != nil {
		return err
	}
	return g.primacy.SetSeat(ctx, machine.ID, machine.Seat.Stage, machine.Seat.Host)
}

// promote waits for the machine's API and its blobs too, so that a majority always has each blob.
func (g grouper) promote(ctx context.Context, s seating, machine state.Machine, member store.Member) error {
	if !member.Voter {
		missing, err := g.missingBlobs(ctx, s, machine)
		if err != nil {
			return err
		}
		// Those that this controller lacks too may be lost for good.
		if n := len(missing) - len(g.blobs.Missing(setOf(missing))); n > 0 {
			return errors.Errorf("it has yet to copy %s", countBlobs(n))
		}
		if err := g.store.Promote(ctx, member.Name); err != nil {
			return err
		}
	}
	g.logger.Infof("machine %s has a vote", machine.ID)
	return g.primacy.SetSeat(ctx, machine.ID, state.Voting, machine.Seat.Host)
}

func (g grouper) dismiss(ctx context.Context, s seating, machine state.Machine, member store.Member) error {
	if member.Voter {
		if err := g.checkSuccessors(ctx, s, machine); err != nil {
			return err
		}
	}
	if member.Name != "" {
		g.logger.Infof("taking machine %s out of the store", machine.ID)
		if err := g.store.Remove(ctx, member.Name); err != nil {
			return err
		}
	}
	if machine.ID == g.peers.Self() {
		// This controller is about to stop, and the next primary does the rest.
		<-ctx.Done()
		return ctx.Err()
	}
	if err := g.equip(ctx, s.Controller, machine, false); err != nil {
		g.logger.Warningf("machine %s: %v", machine.ID, err)
	}
	return g.primacy.Unseat(ctx, machine.ID)
}

// checkSuccessors refuses while the other voters that answer are too few, or lack blobs that this one has.
func (g grouper) checkSuccessors(ctx context.Context, s seating, leaver state.Machine) error {
	voters := slices.DeleteFunc(slices.Clone(s.Machines), func(m state.Machine) bool { return !m.HasVote() })
	var asked []peers.Peer
	for _, voter := range voters {
		asked = append(asked, peerOf(s, voter))
	}
	missing := map[string][]string{}
	ask := func(ctx context.Context, peer peers.Peer) ([]string, error) {
		if peer.ID != g.peers.Self() {
			return g.askMissingBlobs(ctx, peer)
		}
		// Behind NAT, a controller may have no route to its own address.
		return state.Read(ctx, g.state, func(v state.View) ([]string, error) { return g.blobs.Missing(v.BlobsInUse()), nil })
	}
	for answer := range peers.Gather(ctx, asked, ask) {
		if answer.Err == nil {
			missing[answer.Controller] = answer.Value
		}
	}
	lacks, answered := missing[leaver.ID]
	delete(missing, leaver.ID)
	if left := len(voters) - 1; left == 0 {
		return errors.New(`no other controller has one; run "grigri enable-ha"`)
	} else if len(missing) <= left/2 {
		return errors.Errorf("only %d of the other %d controllers answer; start the rest, or remove them first", len(missing), left)
	}
	for _, voter := range voters {
		if n := len(slices.DeleteFunc(missing[voter.ID], func(sha string) bool { return slices.Contains(lacks, sha) })); n > 0 && answered {
			return errors.Errorf("machine %s has yet to copy %s", voter.ID, countBlobs(n))
		}
	}
	return nil
}

func peerOf(s seating, machine state.Machine) peers.Peer {
	return peers.Peer{ID: machine.ID, Address: machine.SeatAddress(s.Controller.APIPort)}
}

func (g grouper) missingBlobs(ctx context.Context, s seating, machine state.Machine) ([]string, error) {
	missing, err := g.askMissingBlobs(ctx, peerOf(s, machine))
	if errors.Is(err, peers.ErrUnreachable) {
		// The cause differs from one attempt to the next, and each new message is a write.
		g.logger.Debugf("%v", err)
		return nil, errors.Errorf("no controller answers at %s; see \"grigri engine -m controller %s\"", peerOf(s, machine).Address, machine.ID)
	}
	return missing, err
}

func (g grouper) askMissingBlobs(ctx context.Context, peer peers.Peer) ([]string, error) {
	return peers.Call[[]string](ctx, g.peers, peer, peers.MissingBlobsRoute, struct{}{})
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool)
	for _, item := range items {
		set[item] = true
	}
	return set
}

func countBlobs(n int) string { return fmt.Sprintf("%d of the charms, resources and agents", n) }

// equip gives an instance what a controller needs of its cloud, or takes that away.
func (g grouper) equip(ctx context.Context, controller state.Controller, machine state.Machine, equipped bool) error {
	environ, err := providers.Open(provider.Spec{Cloud: controller.Cloud, ControllerUUID: controller.UUID, ModelUUID: controller.ModelUUID})
	if err != nil {
		return errors.Trace(err)
	}
	equipper, ok := environ.(provider.Equipper)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, equipTimeout)
	defer cancel()
	return equipper.SetController(ctx, machine.Instance.ID, equipped)
}
