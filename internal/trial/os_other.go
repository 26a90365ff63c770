//go:build !linux

package trial

import "syscall"

// dieWithParent does nothing here: agents run only on Linux.
func dieWithParent(*syscall.SysProcAttr) {}
