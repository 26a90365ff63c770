// Package statetest gives tests a bootstrapped controller's state on a real
// store, and takes the steps that workers would take to fill it.
package statetest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/internal/store/storetest"
	"github.com/grigri-dev/grigri/names"
)

// What Args puts in a controller. Every agent made here has AgentPassword, and
// every machine Nonce, except that the controller's has ControllerPassword.
const (
	ControllerUUID      = "c0a7c0a7-0000-4000-8000-000000000000"
	ControllerModelUUID = "c0a7c0a7-0000-4000-8000-000000000001"
	ModelUUID           = "defa0170-0000-4000-8000-000000000002"
	ModelName           = "default"

	AdminPassword      = "admin-password"
	ControllerPassword = "the-controller-machine-password"
	AgentPassword      = "any-other-machine-or-unit-password"
	Nonce              = "test-nonce"
)

// AdminHash is AdminPassword's at Argon2id's least cost. The real cost would be most of what a login test does.
const AdminHash = "$argon2id$v=19$m=8,t=1,p=1$c2l4dGVlbi1ieXRlLXNhbA$MvGF4Jvn/FGxnGiQu/YpUdy0JTUKJ4BS+JjGC2Leoc8"

// Args describes a controller on a local cloud, with one hosted model.
func Args() state.InitializeArgs {
	return state.InitializeArgs{
		Controller: state.Controller{
			UUID: ControllerUUID, Name: "test", ModelUUID: ControllerModelUUID, APIPort: 17070, StatePort: 37017,
			Cloud: cloud.Cloud{Name: "local", Type: "local"},
		},
		APIAddresses:    []string{"127.0.0.1:17070"},
		AdminPassword:   AdminPassword,
		AdminHash:       AdminHash,
		AgentVersion:    version.Current(),
		HostedModelName: ModelName,
		HostedModelUUID: ModelUUID,
		Instance:        Instance("0"),
		MachinePassword: ControllerPassword,
		MachineNonce:    Nonce,
	}
}

// Instance describes the instance of a machine. Machine 0's address is 127.0.0.1.
func Instance(machineID string) cloud.Instance {
	n, _ := strconv.Atoi(machineID)
	return cloud.Instance{
		ID: "instance-" + machineID, MachineID: machineID, Base: "ubuntu@24.04", Hardware: "arch=amd64",
		Addresses: []cloud.Address{{Value: fmt.Sprintf("127.0.%d.%d", n/250, n%250+1), Scope: "local-cloud"}},
	}
}

// Fixture is an initialized State with its store.
type Fixture struct {
	Store *store.Store
	State *state.State
	// Model is the hosted model.
	Model *state.ModelState
}

// Open returns a controller as Args describes it. The caller must Close it.
func Open(c *gc.C) *Fixture { return OpenWith(c, clock.WallClock, Args()) }

// OpenWith is Open with another clock or content. Leases keep real time.
func OpenWith(c *gc.C, clock clock.Clock, args state.InitializeArgs) *Fixture {
	s := storetest.Open(c)
	st := state.New(s, clock)
	if err := st.Initialize(context.Background(), args); err != nil {
		c.Check(s.Close(), jc.ErrorIsNil)
		c.Fatal(err)
	}
	return &Fixture{Store: s, State: st, Model: st.Model(args.HostedModelUUID)}
}

// Close stops the store.
func (f *Fixture) Close(c *gc.C) { c.Check(f.Store.Close(), jc.ErrorIsNil) }

// Read returns what fn makes of the model.
func Read[T any](c *gc.C, m *state.ModelState, fn func(state.ModelView) T) T {
	result, err := state.ReadModel(context.Background(), m, func(v state.ModelView) (T, error) { return fn(v), nil })
	c.Assert(err, jc.ErrorIsNil)
	return result
}

// AddCharm records a charm. It stores no archive.
func AddCharm(c *gc.C, m *state.ModelState, files charmtest.Files) state.Charm {
	archive := files.Bytes(c)
	sum := sha256.Sum256(archive)
	added, err := m.AddCharm(context.Background(), state.CharmArgs{
		Charm: files.Charm(c), SHA256: hex.EncodeToString(sum[:]), Size: int64(len(archive)),
	})
	c.Assert(err, jc.ErrorIsNil)
	return added
}

// Deploy deploys a charm under its own name, and returns its units once each
// has a started machine of its own and can log in.
func Deploy(c *gc.C, m *state.ModelState, files charmtest.Files, n int) []string {
	units, err := m.Deploy(context.Background(), state.DeployArgs{CharmURL: AddCharm(c, m, files).URL, NumUnits: n})
	c.Assert(err, jc.ErrorIsNil)
	StartUnits(c, m, units...)
	return units
}

// StartUnits does for the units what the assigner, the provisioner and the deployer would.
func StartUnits(c *gc.C, m *state.ModelState, units ...string) {
	ctx := context.Background()
	c.Assert(m.AssignUnits(ctx, units), jc.ErrorIsNil)
	for _, name := range units {
		machine, err := state.ReadModel(ctx, m, func(v state.ModelView) (state.Machine, error) {
			unit, err := v.Unit(name)
			if err != nil {
				return state.Machine{}, err
			}
			return v.Machine(unit.MachineID)
		})
		c.Assert(err, jc.ErrorIsNil)
		if !machine.Provisioned() {
			Provision(c, m, machine.ID)
		}
		c.Assert(m.SetPassword(ctx, names.NewUnitTag(name), AgentPassword), jc.ErrorIsNil)
	}
}

// AddMachine adds a machine whose agent can log in, and returns its id.
func AddMachine(c *gc.C, m *state.ModelState) string {
	machine, err := m.AddMachine(context.Background(), state.MachineArgs{})
	c.Assert(err, jc.ErrorIsNil)
	Provision(c, m, machine.ID)
	return machine.ID
}

// Provision gives a machine its credentials and its Instance.
func Provision(c *gc.C, m *state.ModelState, id string) {
	ctx := context.Background()
	c.Assert(m.SetMachineCredentials(ctx, id, AgentPassword, Nonce), jc.ErrorIsNil)
	c.Assert(m.SetInstance(ctx, id, Instance(id)), jc.ErrorIsNil)
	// Any word from the agent lifts the deadline for its boot.
	c.Assert(m.SetMachineStatus(ctx, id, status.Info{Status: status.Pending}), jc.ErrorIsNil)
}
