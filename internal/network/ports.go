// Package network holds the facts about ports, exposure and subnets that hooks,
// the controller and the firewall share, and the rules that relate them.
//
// It does no I/O, and no function changes its arguments.
package network

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"
)

// The protocols that a port range may have.
const (
	TCP  = "tcp"
	UDP  = "udp"
	ICMP = "icmp"
)

// MaxPortRanges is the most ranges that a unit may have open.
const MaxPortRanges = 1000

// PortRange is the ports From to To, both included. They are zero for ICMP.
type PortRange struct {
	Protocol string
	From, To uint16
}

// ParsePortRange reads such as "80", "53/UDP", "8000-8010/tcp" or "icmp".
func ParsePortRange(text string) (PortRange, error) {
	if strings.EqualFold(text, ICMP) {
		return PortRange{Protocol: ICMP}, nil
	}
	numbers, protocol, named := strings.Cut(strings.ToLower(text), "/")
	switch {
	case !named:
		protocol = TCP
	case protocol == ICMP:
		return PortRange{}, errors.Errorf("protocol %q has no ports; got %q", ICMP, text)
	case protocol != TCP && protocol != UDP:
		return PortRange{}, errors.Errorf(`invalid protocol %q, expected "tcp", "udp", or "icmp"`, protocol)
	}
	first, last, isRange := strings.Cut(numbers, "-")
	if !isRange {
		last = first
	}
	from, fromErr := strconv.ParseUint(first, 10, 16)
	to, toErr := strconv.ParseUint(last, 10, 16)
	if fromErr != nil || toErr != nil || from == 0 || from > to {
		return PortRange{}, errors.Errorf("invalid port range %q: want a port from 1 to 65535, or LOW-HIGH", text)
	}
	return PortRange{Protocol: protocol, From: uint16(from), To: uint16(to)}, nil
}

// String returns the form that ParsePortRange reads.
func (r PortRange) String() string {
	switch {
	case r.Protocol == ICMP:
		return ICMP
	case r.From == r.To:
		return fmt.Sprintf("%d/%s", r.From, r.Protocol)
	}
	return fmt.Sprintf("%d-%d/%s", r.From, r.To, r.Protocol)
}

// MarshalText implements encoding.TextMarshaler.
func (r PortRange) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *PortRange) UnmarshalText(text []byte) (err error) {
	*r, err = ParsePortRange(string(text))
	return err
}

func (r PortRange) compare(other PortRange) int {
	return cmp.Or(strings.Compare(r.Protocol, other.Protocol), cmp.Compare(r.From, other.From), cmp.Compare(r.To, other.To))
}

// overlaps is false for ICMP, which any number of units can share.
func (r PortRange) overlaps(other PortRange) bool {
	return r.Protocol == other.Protocol && r.Protocol != ICMP && r.From <= other.To && other.From <= r.To
}

// Ports maps each range that a unit has open to the endpoints that it is open
// for, in order. None means all of them.
type Ports map[PortRange][]string

// Ranges returns the ranges by protocol and number.
func (p Ports) Ranges() []PortRange { return slices.SortedFunc(maps.Keys(p), PortRange.compare) }

// PortChange is one call of open-port or close-port.
type PortChange struct {
	Range PortRange `json:"range"`
	// Endpoints is empty for all of them.
	Endpoints []string `json:"endpoints,omitempty"`
	Close     bool     `json:"close,omitempty"`
}

// UnitPorts is a unit's open ports, and what limits changes to them.
type UnitPorts struct {
	Unit string `json:"unit"`
	Open Ports  `json:"open,omitempty"`
	// Endpoints has every endpoint of the unit's charm.
	Endpoints []string `json:"endpoints"`
	// Neighbours has the ports of the other units on the machine.
	Neighbours map[string]Ports `json:"neighbours,omitempty"`
}

// Apply returns the unit's ports after a change.
func (u UnitPorts) Apply(change PortChange) (Ports, error) {
	if err := u.check(change); err != nil {
		verb := "open"
		if change.Close {
			verb = "close"
		}
		return nil, errors.NewNotValid(err, fmt.Sprintf("cannot %s %s (unit %q)", verb, change.Range, u.Unit))
	}
	ports := make(Ports, len(u.Open)+1)
	maps.Copy(ports, u.Open)
	endpoints, isOpen := ports[change.Range]
	forAll := isOpen && len(endpoints) == 0
	switch {
	case !change.Close && (forAll || len(change.Endpoints) == 0):
		ports[change.Range] = nil
	case !change.Close:
		ports[change.Range] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(endpoints, change.Endpoints))))
	default:
		if forAll {
			endpoints = u.Endpoints
		}
		ports[change.Range] = slices.DeleteFunc(slices.Sorted(slices.Values(endpoints)), func(endpoint string) bool {
			return len(change.Endpoints) == 0 || slices.Contains(change.Endpoints, endpoint)
		})
		if len(ports[change.Range]) == 0 {
			delete(ports, change.Range)
		}
	}
	return ports, nil
}

func (u UnitPorts) check(change PortChange) error {
	if change.Range == (PortRange{}) {
		return errors.New("no port or range specified")
	}
	if err := CheckEndpoints(change.Endpoints, u.Endpoints); err != nil {
		return err
	}
	if _, isOpen := u.Open[change.Range]; isOpen {
		return nil
	}
	if !change.Close && len(u.Open) >= MaxPortRanges {
		return errors.Errorf("a unit may have at most %d port ranges open", MaxPortRanges)
	}
	holders := map[string]Ports{u.Unit: u.Open}
	maps.Copy(holders, u.Neighbours)
	for _, unit := range slices.Sorted(maps.Keys(holders)) {
		for _, held := range holders[unit].Ranges() {
			if held.overlaps(change.Range) {
				return errors.Errorf("port range conflicts with %s (unit %q)", held, unit)
			}
		}
	}
	return nil
}

// CheckEndpoints refuses the first of named that is not one of a charm's endpoints.
func CheckEndpoints(named, endpoints []string) error {
	for _, endpoint := range named {
		if !slices.Contains(endpoints, endpoint) {
			return errors.NewNotFound(nil, fmt.Sprintf("endpoint %q not found; the charm has %s", endpoint, strings.Join(endpoints, ", ")))
		}
	}
	return nil
}
