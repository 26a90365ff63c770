package cloud

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"
)

// Manual is the Type of a cloud that starts no machines: the operator enrols hosts.
const Manual = "manual"

// The scopes of an Address that other hosts can use.
const (
	ScopePublic  = "public"
	ScopePrivate = "local-cloud"
)

// GivenAddresses are a machine's addresses as its operator gives them. They
// outrank those that are found, since a host behind NAT cannot see its own.
type GivenAddresses struct {
	// Public is for the outside world, and Private for the model's other machines.
	Public  string `json:"public,omitempty"`
	Private string `json:"private,omitempty"`
}

// Canonical checks the addresses, and returns them in the form in which they are compared.
func (g GivenAddresses) Canonical() (_ GivenAddresses, err error) {
	for _, value := range []*string{&g.Public, &g.Private} {
		if *value == "" {
			continue
		}
		if *value, err = ParseAddress(*value); err != nil {
			return GivenAddresses{}, err
		}
	}
	return g, nil
}

// Before returns the given addresses, then the others, with no value twice.
func (g GivenAddresses) Before(others ...[]Address) []Address {
	var all []Address
	given := []Address{{Value: g.Private, Scope: ScopePrivate}, {Value: g.Public, Scope: ScopePublic}}
	for _, address := range append(given, slices.Concat(others...)...) {
		if address.Value != "" && !slices.ContainsFunc(all, func(a Address) bool { return a.Value == address.Value }) {
			all = append(all, address)
		}
	}
	return all
}

// The last label starts with a letter, so that a mistyped IP address is not taken for a name.
var dnsName = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)

const maxDNSName = 253

// ParseAddress returns the canonical form of one host's IP address or DNS name.
func ParseAddress(text string) (string, error) {
	value := strings.ToLower(strings.TrimSpace(text))
	cause := "want an IP address or a DNS name, with no port or prefix length"
	if ip, err := netip.ParseAddr(value); err == nil {
		if ip = ip.Unmap(); ip.Zone() == "" && (ip.IsGlobalUnicast() || ip.IsLoopback()) {
			return ip.String(), nil
		}
		cause = "other hosts could not reach a machine there"
	} else if value = strings.TrimSuffix(value, "."); len(value) <= maxDNSName && dnsName.MatchString(value) {
		return value, nil
	}
	return "", errors.NewNotValid(nil, fmt.Sprintf("cannot use the address %q: %s", text, cause))
}

// HostPorts returns each address as host:port.
func HostPorts(addresses []Address, port int) []string {
	var joined []string
	for _, address := range addresses {
		joined = append(joined, net.JoinHostPort(address.Value, strconv.Itoa(port)))
	}
	return joined
}
