package apiserver

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

// hangUpOnReissue ends an agent's connection when its credentials are reissued,
// since it may be a thief's. It extends depart.
func (s *session) hangUpOnReissue(c *facade.Context) {
	var credentials state.Subscription
	check := func() {
		// The mirror has nothing that is not committed, so this needs no quorum.
		err := credentials.Read(state.Unconfirmed(context.Background()), func(v state.View) error {
			if v.Reissued(c.Caller.Agent) {
				return errors.New("the agent's credentials were reissued")
			}
			return nil
		})
		if err != nil {
			s.hangUp(err)
		}
	}
	credentials = c.State.Subscribe(func() { go check() })
	check()
	depart := s.depart
	s.depart = func() {
		credentials.Close()
		depart()
	}
}
