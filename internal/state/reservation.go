package state

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// credentialExpiry is the kind of Cleanup that shows that no host came for a reserved machine.
const credentialExpiry = "credential-expiry"

// The lifetime of the password in a reserved machine's user-data.
const (
	DefaultReservation = 24 * time.Hour
	maxReservation     = 30 * 24 * time.Hour
)

// Reservation is a machine that waits for a host to boot its user-data, or whose host has.
type Reservation struct {
	Machine string `json:"machine"`
	Name    string `json:"name,omitempty"`
	// Base is what the host must run. It is empty if any will do.
	Base string `json:"base,omitempty"`
	// Constraints are as they were asked for.
	Constraints string `json:"constraints,omitempty"`
	// UserData is kept only under a name. Tools such as Terraform rebuild a host
	// whose user-data changes, so asking again must give the same bytes.
	UserData string    `json:"user-data,omitempty"`
	Expires  time.Time `json:"expires"`
	// New and Joined describe the outcome of ReserveMachine.
	New    bool `json:"-"`
	Joined bool `json:"-"`
}

func (k modelKeys) reservation(id string) string       { return k.root() + "reservations/" + id }
func (k modelKeys) reservationName(name string) string { return k.root() + "reserved-names/" + name }

// ReserveArgs asks for a machine's user-data.
type ReserveArgs struct {
	MachineArgs
	// Name, if set, makes the request idempotent.
	Name string
	// Reissue replaces the user-data of the machine that has the Name, or else the id Machine.
	Reissue bool
	Machine string
	// Lifetime is DefaultReservation if it is zero.
	Lifetime        time.Duration
	Password, Nonce string
	// Connected reports whether a machine's agent is.
	Connected func(id string) bool
	// Render makes the user-data. base is Reservation.Base.
	Render func(info agentapi.ProvisioningInfo, base string) (string, error)
}

var reservationNamePattern = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`)

// ReserveMachine adds a machine for a host that the operator starts, and returns its user-data.
func (m *ModelState) ReserveMachine(ctx context.Context, args ReserveArgs) (Reservation, error) {
	reserved, err := change(ctx, m, func(t modelTxn) (Reservation, error) {
		if err := t.checkReserveArgs(args); err != nil {
			return Reservation{}, err
		}
		id := args.Machine
		if args.Name != "" {
			id = lookup[string](t.r, t.keys.reservationName(args.Name))
		}
		switch {
		case id != "":
			return t.reserveAgain(id, args)
		case args.Reissue:
			return Reservation{}, refuse(errors.NotFound, "no machine has the name %q\nLeave out --reissue to add one.", args.Name)
		}
		base, err := t.chooseBase(args.Base, nil)
		if err != nil {
			return Reservation{}, err
		}
		machine := t.addMachine(base, args.Constraints)
		machine.Enrolled = true
		r := Reservation{Machine: machine.ID, Name: args.Name, Constraints: args.Constraints.String(), New: true}
		if args.Base != "" {
			r.Base = base
		}
		if args.Name != "" {
			t.tx.Put(t.keys.reservationName(args.Name), machine.ID)
		}
		return t.issue(machine, r, args)
	})
	return reserved, errors.Annotate(err, "cannot issue user-data")
}

func (t modelTxn) checkReserveArgs(args ReserveArgs) error {
	switch {
	case args.Name != "" && !reservationNamePattern.MatchString(args.Name):
		return refuse(errors.NotValid, "%.120q is not a name: want up to 100 letters, digits, dots, hyphens and underscores", args.Name)
	case args.Lifetime < 0 || args.Lifetime > maxReservation:
		return refuse(errors.NotValid, "it cannot last for %v: the limit is 30 days", args.Lifetime)
	case args.Machine != "" && (!args.Reissue || args.Name != ""), args.Reissue && args.Machine == "" && args.Name == "":
		return refuse(errors.NotValid, "a reissue needs either a name or a machine's id, and nothing else takes an id")
	}
	if err := args.Constraints.Validate(); err != nil {
		return err
	}
	return t.checkModelAlive()
}

func (t modelTxn) reserveAgain(id string, args ReserveArgs) (Reservation, error) {
	machine, err := t.Machine(id)
	if err != nil {
		return Reservation{}, err
	}
	r, reserved := store.Get[Reservation](t.r, t.keys.reservation(id))
	base, err := t.chooseBase(args.Base, nil)
	switch cons := args.Constraints.String(); {
	case err != nil:
		return Reservation{}, err
	case !reserved:
		return Reservation{}, refuse(errors.NotValid, "machine %s was not added with --cloud-init", id)
	case machine.Life != life.Alive:
		return Reservation{}, refuse(ErrNotAlive, "machine %s is being removed\nAsk again once it is gone.", id)
	case args.Base != "" && base != r.Base, cons != "" && cons != r.Constraints:
		return Reservation{}, refuse(errors.AlreadyExists, "machine %s was reserved with another base or other constraints\n"+
			"Use another name, or remove it with \"grigri remove-machine %[1]s\".", id)
	case args.Reissue && args.Connected(id):
		return Reservation{}, refuse(errors.Forbidden, "the agent of machine %s is still connected\nShut its host down first.", id)
	case args.Reissue:
		return t.issue(machine, r, args)
	case !machine.Provisioned() && !t.now.Before(r.Expires):
		return Reservation{}, refuse(errors.NotValid, "that of machine %s expired at %s\nPass --reissue for new user-data.", id, timestamp(r.Expires))
	}
	r.Joined = machine.Provisioned()
	return r, nil
}

// issue gives the machine new credentials, which shut out any host that it had.
func (t modelTxn) issue(machine Machine, r Reservation, args ReserveArgs) (Reservation, error) {
	info, err := t.ProvisioningInfo(machine.ID)
	if err != nil {
		return Reservation{}, err
	}
	userData, err := args.Render(info, r.Base)
	if err != nil {
		return Reservation{}, err
	}
	if err := t.setCredentials(names.NewMachineTag(machine.ID), args.Password, args.Nonce); err != nil {
		return Reservation{}, err
	}
	if args.Lifetime == 0 {
		args.Lifetime = DefaultReservation
	}
	if r.Name != "" {
		r.UserData = userData
	}
	r.Expires = t.now.Add(args.Lifetime)
	t.awaitHost(&machine, r)
	t.tx.Put(t.keys.machine(machine.ID), machine)
	r.UserData = userData
	return r, nil
}

// awaitHost lets any one host take the machine, until the reservation expires.
func (t modelTxn) awaitHost(machine *Machine, r Reservation) {
	key := t.keys.credentials(names.NewMachineTag(machine.ID).String())
	creds := lookup[credentials](t.r, key)
	creds.Expires = r.Expires
	t.tx.Put(key, creds)
	t.tx.Put(t.keys.reservation(machine.ID), r)
	t.forgetBoot(machine.ID)
	t.tx.Put(t.keys.boot(machine.ID), boot{})
	t.schedule(credentialExpiry, machine.ID, r.Expires.Sub(t.now))
	t.detachInstance(machine, "waiting for a host to boot its user-data, which expires at "+timestamp(r.Expires))
}

// awaitHostAgain frees a machine whose host failed. It never revives user-data that has expired.
func (t modelTxn) awaitHostAgain(machine *Machine) error {
	r, reserved := store.Get[Reservation](t.r, t.keys.reservation(machine.ID))
	creds := lookup[credentials](t.r, t.keys.credentials(names.NewMachineTag(machine.ID).String()))
	switch {
	case !reserved:
		return refuse(errors.NotSupported, "it was enrolled over SSH\nRemove it, and enrol the host again.")
	case !t.now.Before(r.Expires) || creds.Expires.IsZero():
		return refuse(errors.NotValid, "its user-data is no longer valid\nGet new user-data with \"%s\".", reissueCommand(machine.ID))
	}
	t.awaitHost(machine, r)
	return nil
}

func (t modelTxn) expireReservation(id string) {
	if r, reserved := store.Get[Reservation](t.r, t.keys.reservation(id)); reserved {
		t.failBoot(id, fmt.Sprintf("its user-data expired unused at %s; run %q", timestamp(r.Expires), reissueCommand(id)))
	}
}

func (t modelTxn) forgetReservation(id string) {
	if r, reserved := store.Get[Reservation](t.r, t.keys.reservation(id)); reserved {
		t.tx.Delete(t.keys.reservation(id))
		t.tx.Delete(t.keys.reservationName(r.Name))
	}
}

func reissueCommand(id string) string { return "grigri add-machine --cloud-init --reissue " + id }

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
