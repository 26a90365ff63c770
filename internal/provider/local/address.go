package local

import (
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
)

const (
	addressesDir = "addresses"
	// addressChoices is how many addresses a machine tries.
	addressChoices = 8
)

// addresses returns the machine's choices of address, scattered over the
// loopback network. Controllers know nothing of each other, and this makes a
// clash between two of their machines a chance of one in sixteen million.
// 127.0.y.z is left to the host.
func (m machine) addresses() []string {
	sum := sha256.Sum256([]byte("address " + m.root))
	choices := make([]string, addressChoices)
	for i := range choices {
		b := sum[3*i:]
		choices[i] = fmt.Sprintf("127.%d.%d.%d", 1+b[0]%254, b[1], 1+b[2]%254)
	}
	return choices
}

// claim returns the link that reserves address, and the target that makes it the machine's.
func (m machine) claim(address string) (link, target string) {
	model := filepath.Base(filepath.Dir(m.root))
	return filepath.Join(m.controllerDir(), addressesDir, address), filepath.Join("..", model, filepath.Base(m.root))
}

// claimAddress reserves an address that no other machine of the controller has.
func (m machine) claimAddress() (string, error) {
	for _, address := range m.addresses() {
		link, target := m.claim(address)
		if err := os.Symlink(target, link); !os.IsExist(err) {
			return address, err
		}
	}
	return "", errors.New("all of its choices are taken")
}

func (m machine) releaseAddress() error {
	for _, address := range m.addresses() {
		link, target := m.claim(address)
		if owner, _ := os.Readlink(link); owner == target {
			return os.Remove(link)
		}
	}
	return nil
}

// checkPorts finds, before a controller starts, a port that it could not listen
// on. If the ports can still be chosen, the error says how.
func checkPorts(address string, serving agent.ServingInfo, choosable bool) error {
	for _, port := range []struct {
		key    string
		number int
	}{{"api-port", serving.APIPort}, {"state-port", serving.StatePort}} {
		listener, err := net.Listen("tcp", net.JoinHostPort(address, strconv.Itoa(port.number)))
		switch {
		case err == nil:
			_ = listener.Close()
		case errors.Is(err, syscall.EADDRINUSE) && choosable:
			return errors.Errorf("port %d is already in use on %s\n"+
				"Stop the program that listens there, or choose another port with --config %s=PORT.", port.number, address, port.key)
		case errors.Is(err, syscall.EADDRINUSE):
			return errors.Errorf("port %d is already in use on %s\nStop the program that listens there, and try again.", port.number, address)
		default:
			return errors.Annotatef(err, "cannot use %s %d", port.key, port.number)
		}
	}
	return nil
}
