package hookcontext

import "github.com/juju/errors"

// ErrRebootNow interrupts a hook that is to run again after a reboot.
const ErrRebootNow = errors.ConstError("the machine is to reboot now")

// Reboot asks for a reboot once the hook has committed. With now it interrupts
// the hook instead, and returns ErrRebootNow.
func (c *Context) Reboot(now bool) error {
	if c.config.Action != nil {
		return errors.New("juju-reboot is not supported when running an action")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rebootFrom = c.config.Boot
	if now {
		c.config.Interrupt(ErrRebootNow)
		return ErrRebootNow
	}
	return nil
}
