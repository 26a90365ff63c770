package uniter

import (
	"cmp"
	"context"

	"github.com/grigri-dev/grigri/internal/status"
)

// rebootNow follows a hook that "juju-reboot --now" ended. That hook stays
// pending, so it is the first to run after the reboot.
func (u *Uniter) rebootNow(ctx context.Context) error {
	u.config.Logger.Infof("the %s asked for a reboot, and will run again after it", u.progress.Pending.Hook)
	u.rebootAsked = true
	return u.client.RequestReboot(ctx, u.progress.Boot)
}

// rebootDue reports whether any unit has asked the machine to end this boot.
func (u *Uniter) rebootDue(d decision) bool {
	return u.rebootAsked || d.Snapshot.Reboot.Boot == u.progress.Boot
}

// awaitReboot does nothing more in this boot: the charm counts on its next hook coming after it.
func (u *Uniter) awaitReboot(ctx context.Context, d decision) error {
	message := "waiting for the reboot that " + cmp.Or(d.Snapshot.Reboot.Unit, u.unit) + " asked for"
	if err := u.setAgentStatus(ctx, status.Info{Status: status.Rebooting, Message: message}, nil); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
