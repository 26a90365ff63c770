package local

import (
	"os"
	"syscall"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/bootid"
)

// rebootSignal asks a supervisor to restart its machine.
const rebootSignal = syscall.SIGUSR1

// Reboot begins the restart of the machine in root, and of nothing else on the host.
func Reboot(root string) error {
	supervisor, ok := machine{root: root}.supervisor()
	if !ok {
		return errors.New(`the machine's supervisor is not running; "grigri local start" reboots the machine`)
	}
	return errors.Trace(supervisor.signal(rebootSignal))
}

func (s *supervisor) reboot(exited <-chan os.Signal) {
	// A machine that cannot be stopped entirely is still better off with its agent.
	if err := s.shutDown(exited); err != nil {
		s.logf("%v", err)
	}
	if err := bootid.Renew(s.machine.paths().DataDir); err != nil {
		s.logf("%v", err)
	}
	s.logf("starting the machine again")
	s.startAgent()
}
