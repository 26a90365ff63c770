package relay

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"
)

// Client is the calling side of one invocation.
type Client struct {
	Socket, ContextID string
	Stdin             io.Reader
	Stdout, Stderr    io.Writer
}

// Run has the agent run a tool, and returns the tool's exit code.
func (c Client) Run(tool string, args []string) (int, error) {
	if c.Socket == "" || c.ContextID == "" {
		return 0, fmt.Errorf("cannot run %s outside a hook: %s and %s are not both set", tool, ContextVariable, SocketVariable)
	}
	conn, err := dial(c.Socket)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return 0, fmt.Errorf("cannot run %s: its hook has ended", tool)
	} else if err != nil {
		return 0, fmt.Errorf("cannot run %s: cannot reach the agent: %w", tool, err)
	}
	defer conn.Close()
	code, err := c.converse(conn, append([]string{c.ContextID, tool}, args...))
	if err != nil {
		return 0, fmt.Errorf("cannot run %s: no answer from the agent: %w", tool, err)
	}
	return code, nil
}

// dial avoids package net, whose start-up would slow every tool.
func dial(address string) (*os.File, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	conn := os.NewFile(uintptr(fd), address)
	for {
		err = syscall.Connect(fd, &syscall.SockaddrUnix{Name: address})
		if !errors.Is(err, syscall.EINTR) {
			break
		}
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (c Client) converse(conn io.ReadWriter, call []string) (int, error) {
	// An agent that refuses the caller hangs up without reading, but says why.
	if err := send(conn, kindCall, call...); err != nil && !errors.Is(err, syscall.EPIPE) {
		return 0, err
	}
	for {
		k, fields, err := receive(conn)
		if err != nil {
			return 0, err
		}
		var content []byte
		switch {
		case k == kindExit && len(fields) == 3:
			return c.exit(fields[0], fields[1], fields[2])
		case k == kindReadFile && len(fields) == 1:
			content, err = c.readFile(fields[0])
		case k == kindWriteFile && len(fields) == 2:
			err = os.WriteFile(fields[0], []byte(fields[1]), 0o666)
		default:
			return 0, errMalformed
		}
		var problem string
		if err != nil {
			problem, content = err.Error(), nil
		}
		if err := send(conn, kindFileDone, problem, string(content)); err != nil {
			return 0, err
		}
	}
}

func (c Client) exit(code, stdout, stderr string) (int, error) {
	if stdout != "" {
		if _, err := io.WriteString(c.Stdout, stdout); err != nil {
			stderr, code = stderr+"ERROR "+err.Error()+"\n", "1"
		}
	}
	_, _ = io.WriteString(c.Stderr, stderr)
	return strconv.Atoi(code)
}

func (c Client) readFile(path string) ([]byte, error) {
	source := c.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	content, err := io.ReadAll(io.LimitReader(source, MaxInput+1))
	if len(content) > MaxInput {
		return nil, fmt.Errorf("cannot read %q: it is over the limit of %d MiB", path, MaxInput>>20)
	}
	return content, err
}
