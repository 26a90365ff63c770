// Package storetest gives tests a real store that starts quickly.
package storetest

import (
	"context"

	"github.com/juju/clock"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/store"
)

// Config describes a new store of one member, on loopback and without fsync.
// Opening it again reopens the same data.
func Config(c *gc.C) store.Config {
	ca, err := pki.NewCA("test peers", clock.WallClock.Now())
	c.Assert(err, jc.ErrorIsNil)
	return store.Config{
		Dir:         c.MkDir(),
		Name:        "test",
		PeerAddress: "127.0.0.1:0",
		PeerCA:      ca,
		Create:      true,
		Ephemeral:   true,
		Clock:       clock.WallClock,
		Logger:      loggo.NewContext(loggo.WARNING).GetLogger("store"),
	}
}

// Open starts an empty store. The caller must close it.
func Open(c *gc.C) *store.Store {
	s, err := store.Open(context.Background(), Config(c))
	c.Assert(err, jc.ErrorIsNil)
	return s
}
