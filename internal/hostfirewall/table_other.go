//go:build !linux

package hostfirewall

import (
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/network"
)

type table struct{}

func (*table) replace(network.Firewall, []string) error { return errors.NotSupportedf("nftables") }
func (*table) remove() error                            { return nil }
func (*table) intact() bool                             { return false }
