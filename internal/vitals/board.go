package vitals

import (
	"fmt"
	"sync"
	"time"
)

// maxDisks bounds what one machine can make its controller remember.
const maxDisks = 4

// Machine is the last that a controller has heard from a machine.
type Machine struct {
	ModelUUID string `json:"model-uuid"`
	ID        string `json:"id"`
	// Skew is how far its clock is ahead of that controller's.
	Skew  time.Duration `json:"skew,omitempty"`
	Disks []Disk        `json:"disks,omitempty"`
}

// Board holds the vitals of the machines that are connected to one controller.
// The zero value is ready for use.
type Board struct {
	mu     sync.Mutex
	places map[placeKey]*place
}

type placeKey struct{ modelUUID, id string }

type place struct {
	connections int
	heard       *Machine
}

// Arrive keeps a place for a machine until depart is called.
func (b *Board) Arrive(modelUUID, id string) (depart func()) {
	key := placeKey{modelUUID, id}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.places == nil {
		b.places = map[placeKey]*place{}
	}
	if b.places[key] == nil {
		b.places[key] = &place{}
	}
	b.places[key].connections++
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.places[key].connections--; b.places[key].connections == 0 {
			delete(b.places, key)
		}
	}
}

// Note takes in a machine's report, which came at now by the controller's clock.
func (b *Board) Note(modelUUID, id string, report Report, now time.Time) {
	if report.Time.IsZero() {
		return
	}
	machine := Machine{ModelUUID: modelUUID, ID: id, Skew: report.Time.Sub(now)}
	for _, disk := range report.Disks[:min(len(report.Disks), maxDisks)] {
		disk.Path = fmt.Sprintf("%.300s", disk.Path)
		machine.Disks = append(machine.Disks, disk)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if place := b.places[placeKey{modelUUID, id}]; place != nil {
		place.heard = &machine
	}
}

// Machines returns, in no order, those of one model, or of all if modelUUID is empty.
func (b *Board) Machines(modelUUID string) (machines []Machine) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, place := range b.places {
		if place.heard != nil && (modelUUID == "" || key.modelUUID == modelUUID) {
			machines = append(machines, *place.heard)
		}
	}
	return machines
}

// Machine returns the last that was heard from one machine, or nothing.
func (b *Board) Machine(modelUUID, id string) Machine {
	b.mu.Lock()
	defer b.mu.Unlock()
	if place := b.places[placeKey{modelUUID, id}]; place != nil && place.heard != nil {
		return *place.heard
	}
	return Machine{}
}
