// Package privatesocket makes Unix sockets that only their owner, and root, can open.
//
// Each has a directory to itself, which nobody else may enter. The directory may
// lie deeper than the 107 bytes that a socket's address can hold.
package privatesocket

import (
	"fmt"
	"net"
	"os"
)

// Listen replaces dir with one that holds a new socket. Its parent must exist.
func Listen(dir string) (*net.UnixListener, error) {
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	listener, err := at(dir, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
	if err == nil {
		// By then the name would lead somewhere else.
		listener.SetUnlinkOnClose(false)
	}
	return listener, err
}

// Dial connects to the socket in dir. Another user gets os.ErrPermission.
func Dial(dir string) (*net.UnixConn, error) {
	return at(dir, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
}

// at gives fn a name for the socket that is short however deep its directory is.
func at[T any](path string, fn func(*net.UnixAddr) (T, error)) (T, error) {
	dir, err := os.Open(path)
	if err != nil {
		var zero T
		return zero, err
	}
	defer dir.Close()
	return fn(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/socket", dir.Fd())})
}
