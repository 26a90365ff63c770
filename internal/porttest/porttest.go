// Package porttest gives tests a loopback port that stays theirs while nothing listens on it.
package porttest

import (
	"net"
	"strconv"
	"sync"
	"syscall"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

// Reserve returns an address that can be listened on any number of times. Until release, a
// socket that never listens keeps the kernel from giving its port to some other connection.
func Reserve(c *gc.C) (address string, release func()) {
	// A child must not inherit the socket between these two calls.
	syscall.ForkLock.RLock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(socket)
	syscall.ForkLock.RUnlock()
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}), jc.ErrorIsNil)
	c.Assert(syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1), jc.ErrorIsNil)
	bound, err := syscall.Getsockname(socket)
	c.Assert(err, jc.ErrorIsNil)
	port := bound.(*syscall.SockaddrInet4).Port
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)), sync.OnceFunc(func() { _ = syscall.Close(socket) })
}
