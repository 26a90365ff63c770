package cli

import "context"

// withFailover calls watch, which must change nothing and be able to resume. If its controller
// machine is lost and there are others, watch is called again with a connection to one of those.
func (inv *invocation) withFailover(ctx context.Context, model modelConn, watch func(modelConn) error) error {
	err := watch(model)
	if len(model.LoginResult().Servers) < 2 {
		return err
	}
	for lost := inv.Clock.Now(); isOutage(err) && inv.Clock.Now().Sub(lost) < outageLimit; {
		inv.debugf("looking for another controller machine: %v", err)
		if err := inv.pause(ctx, slowestPoll); err != nil {
			return err
		}
		// The last connection may have brought news of the addresses.
		if model.ref.controller, err = inv.controller(ctx, model.ref.controller.Name); err != nil {
			return err
		}
		if model.Conn, err = inv.dial(ctx, model.ref.controller, model.ref.uuid); err == nil {
			err = watch(model)
			model.Close()
			lost = inv.Clock.Now()
		}
	}
	return err
}
