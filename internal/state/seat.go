package state

import (
	"crypto/sha256"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// primaryLease is held by the controller that runs the controller-wide workers.
const primaryLease = "primary"

// SeatStage is how far a controller machine has come in joining the store.
type SeatStage string

// The stages, in order.
const (
	// Waiting is for a machine that the store does not know yet.
	Waiting SeatStage = "waiting"
	// Learning is for one that copies the store, and may have the controller's keys.
	Learning SeatStage = "learning"
	// Voting is for one that counts towards a majority, and whose API is published.
	Voting SeatStage = ""
)

// Seat is a controller machine's place in the store. The zero value is that of a first controller.
type Seat struct {
	Stage SeatStage `json:"stage,omitempty"`
	// Host is where the other controllers reach it, once there are any.
	Host string `json:"host,omitempty"`
	// Leaving is how the machine is to be removed, once it is out of the store.
	Leaving *Removal `json:"leaving,omitempty"`
	// Problem says what the next step waits for.
	Problem string `json:"problem,omitempty"`
}

// HasVote reports whether the machine counts towards the store's majority.
func (m Machine) HasVote() bool { return m.IsController && m.Seat.Stage == Voting }

// WantsVote reports whether the machine is to be, or to stay, a controller.
func (m Machine) WantsVote() bool { return m.IsController && m.Seat.Leaving == nil }

func (m Machine) serves() bool { return m.HasVote() && m.WantsVote() }

// SeatAddress is one of the machine's ports, as other controllers reach it.
func (m Machine) SeatAddress(port int) string {
	return net.JoinHostPort(m.Seat.Host, strconv.Itoa(port))
}

func (v View) controllerModel() ModelView {
	return ModelView{View: v, keys: modelKeys{lookup[Controller](v.r, controllerKey).ModelUUID}}
}

// ControllerMachines returns, in order of id, the machines that are controllers or are to be.
func (v View) ControllerMachines() []Machine {
	return slices.DeleteFunc(v.controllerModel().Machines(), func(m Machine) bool { return !m.IsController })
}

// Primary returns the id of the controller machine that runs the controller-wide workers, or "".
func (v View) Primary() string {
	holder, _ := store.Holder(v.r, primaryLease)
	return holder
}

// Responsible returns the id of the controller machine that runs the model's workers, or "".
func (v ModelView) Responsible() string {
	holder, _ := store.Holder(v.r, v.keys.responsibility())
	return strings.TrimPrefix(holder, names.MachineTagKind+"-")
}

// APIServers is APIAddresses with a list for each controller.
func (v View) APIServers() [][]string {
	servers := apiServers(v.ControllerMachines(), lookup[Controller](v.r, controllerKey).APIPort)
	if len(servers) < 2 {
		return [][]string{v.APIAddresses()}
	}
	return servers
}

func apiServers(machines []Machine, port int) (servers [][]string) {
	// After a recovery, the only voter may be one that was leaving.
	abandoned := !slices.ContainsFunc(machines, Machine.serves)
	for _, machine := range machines {
		if machine.serves() || abandoned && machine.HasVote() {
			servers = append(servers, machine.APIAddresses(port))
		}
	}
	return servers
}

// APIAddresses are those of a controller machine. The instance's stay beside the given ones, so that a slip cannot
// strand every agent. The agent's are left out: many are bridges that only its own host can reach.
func (m Machine) APIAddresses(port int) []string {
	addresses := m.Given.Before(m.Instance.Addresses)
	if len(addresses) == 0 && m.Seat.Host != "" {
		return []string{m.SeatAddress(port)}
	}
	return cloud.HostPorts(addresses, port)
}

// APIAddressesFor is APIAddresses in the order that one agent should try them. A
// controller begins with itself. Other agents each have an order of their own,
// so that they spread over the controllers, also when one is lost.
func (v View) APIAddressesFor(modelUUID string, agent names.Tag) []string {
	if len(v.APIAddresses()) < 2 {
		// The watches of most fleets need read no more.
		return v.APIAddresses()
	}
	var own []string
	if controller := lookup[Controller](v.r, controllerKey); controller.ModelUUID == modelUUID && agent.Kind() == names.MachineTagKind {
		own = lookup[Machine](v.r, modelKeys{modelUUID}.machine(agent.Id())).APIAddresses(controller.APIPort)
	}
	rank := func(server []string) []byte {
		if slices.Equal(server, own) {
			return nil
		}
		sum := sha256.Sum256(fmt.Append(nil, modelUUID, agent, server))
		return sum[:]
	}
	servers := v.APIServers()
	slices.SortFunc(servers, func(a, b []string) int { return slices.Compare(rank(a), rank(b)) })
	return slices.Concat(servers...)
}

// leave begins the removal of a controller machine. One that the store knows keeps
// its seat until the peer-grouper has taken it out, and is not forced before then.
func (t modelTxn) leave(machine *Machine, how Removal) error {
	if machine.Seat.Stage == Waiting {
		machine.IsController, machine.Seat = false, Seat{}
		t.tx.Put(t.keys.machine(machine.ID), *machine)
		return nil
	}
	// A milder request must not undo a forced one.
	if machine.Seat.Leaving == nil || how.Force {
		machine.Seat.Leaving = &Removal{Force: how.Force, MaxWait: how.MaxWait}
	}
	t.tx.Put(t.keys.machine(machine.ID), *machine)
	return t.publishAPIAddresses(*machine)
}

// isLastController reports whether no other controller could take over from the machine.
func (v View) isLastController(machine Machine) bool {
	return machine.serves() && !slices.ContainsFunc(v.ControllerMachines(), func(other Machine) bool { return other.ID != machine.ID && other.serves() })
}

// unseat makes an ordinary machine of a controller that is out of the store.
func (t modelTxn) unseat(machine Machine) error {
	if how := machine.Seat.Leaving; how != nil && how.Force {
		t.compelMachine(machine, how.MaxWait)
	}
	machine.IsController, machine.Seat = false, Seat{}
	t.tx.Put(t.keys.machine(machine.ID), machine)
	return t.republishAPIAddresses(t.ControllerMachines())
}
