package trial

import "syscall"

// dieWithParent keeps a candidate from running unguarded: a service manager signals only the guard.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
