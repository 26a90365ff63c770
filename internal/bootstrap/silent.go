package bootstrap

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/pki"
)

// silence is how long an address has to answer.
const silence = 5 * time.Second

// checkSilent fails if a controller with that CA answers at any of the addresses.
// It goes no further than the handshake, which needs neither a password nor quorum.
func checkSilent(ctx context.Context, addresses []string, caCert string) error {
	config, err := pki.ClientConfig(caCert)
	if err != nil {
		return errors.Trace(err)
	}
	probing, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	answers := make([]bool, len(addresses))
	var probes sync.WaitGroup
	for i, address := range addresses {
		probes.Go(func() {
			if conn, err := (&tls.Dialer{Config: config}).DialContext(probing, "tcp", address); err == nil {
				answers[i] = true
				_ = conn.Close()
			}
		})
	}
	probes.Wait()
	if i := slices.Index(answers, true); i >= 0 {
		return errors.NewAlreadyExists(nil, fmt.Sprintf("it still answers at %s\n"+
			"If it has lost its quorum, run \"grigri recover-controller\". To go back to the backup all the same, stop its machines and pass --replace.", addresses[i]))
	}
	return context.Cause(ctx)
}
