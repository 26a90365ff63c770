// Package sshtest runs an SSH server on loopback, and points the OpenSSH client
// at it with a configuration, keys and known hosts of the test's own.
package sshtest

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	gc "gopkg.in/check.v1"
)

// Alias is the name by which the client's configuration knows the server.
const Alias = "box"

// Session is one command. Its context ends with the connection.
type Session struct {
	User, Command  string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Server accepts one key, for any user.
type Server struct {
	Port string
	// Dir is first on PATH, and holds the client's files: config, known_hosts and key.
	Dir string
	// Logins counts the connections that were let in.
	Logins atomic.Int32

	handle   func(context.Context, Session) (exitStatus int)
	listener net.Listener
	oldPath  string
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

// Start skips the test if there is no OpenSSH client. The caller must Close the server.
func Start(c *gc.C, handle func(context.Context, Session) (exitStatus int)) *Server {
	client, err := exec.LookPath("ssh")
	if err != nil {
		c.Skip("the OpenSSH client is not installed")
	}
	s := &Server{Dir: c.MkDir(), handle: handle, oldPath: os.Getenv("PATH")}
	s.listener, err = net.Listen("tcp", "127.0.0.1:0")
	c.Assert(err, jc.ErrorIsNil)
	_, s.Port, _ = net.SplitHostPort(s.listener.Addr().String())

	hostKey, userKey := s.NewKey(c, "host-key"), s.NewKey(c, "key")
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if ssh.FingerprintSHA256(key) != ssh.FingerprintSHA256(userKey.PublicKey()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(hostKey)
	s.Trust(c, hostKey.PublicKey())
	s.Configure(c, "")
	// OpenSSH finds ~/.ssh through the password database, so only -F keeps it out of there.
	s.Write(c, "ssh", fmt.Sprintf("#!/bin/sh\nexec '%s' -F '%s/config' \"$@\"\n", client, s.Dir))
	c.Assert(os.Setenv("PATH", s.Dir+":"+s.oldPath), jc.ErrorIsNil)

	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	s.running.Go(func() {
		for {
			conn, err := s.listener.Accept()
			if err != nil {
				return
			}
			s.running.Go(func() { s.serve(ctx, conn, config) })
		}
	})
	return s
}

// Close ends every connection, and restores PATH.
func (s *Server) Close() {
	s.cancel()
	_ = s.listener.Close()
	s.running.Wait()
	_ = os.Setenv("PATH", s.oldPath)
}

// Write makes a file in Dir that its owner may run.
func (s *Server) Write(c *gc.C, name, text string) {
	c.Assert(os.WriteFile(filepath.Join(s.Dir, name), []byte(text), 0o700), jc.ErrorIsNil)
}

// NewKey writes a new private key in Dir.
func (s *Server) NewKey(c *gc.C, name string) ssh.Signer {
	_, key, err := ed25519.GenerateKey(nil)
	c.Assert(err, jc.ErrorIsNil)
	block, err := ssh.MarshalPrivateKey(key, "")
	c.Assert(err, jc.ErrorIsNil)
	s.Write(c, name, string(pem.EncodeToMemory(block)))
	signer, err := ssh.NewSignerFromKey(key)
	c.Assert(err, jc.ErrorIsNil)
	return signer
}

// Trust makes key the only one that the client knows the server by.
func (s *Server) Trust(c *gc.C, key ssh.PublicKey) {
	s.Write(c, "known_hosts", knownhosts.Line([]string{s.listener.Addr().String()}, key)+"\n")
}

// Configure writes the client's configuration, in which the given lines outrank the usual ones.
func (s *Server) Configure(c *gc.C, lines string) {
	s.Write(c, "config", fmt.Sprintf(`%s
Host *
HostName 127.0.0.1
Port %s
User root
IdentityFile %[3]s/key
IdentityAgent none
UserKnownHostsFile %[3]s/known_hosts
GlobalKnownHostsFile /dev/null
`, lines, s.Port, s.Dir))
}

func (s *Server) serve(ctx context.Context, raw net.Conn, config *ssh.ServerConfig) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = raw.Close() })
	conn, channels, requests, err := ssh.NewServerConn(raw, config)
	if err != nil {
		return
	}
	s.Logins.Add(1)
	s.running.Go(func() { ssh.DiscardRequests(requests) })
	for offered := range channels {
		channel, requests, err := offered.Accept()
		switch {
		case err != nil:
		case offered.ChannelType() == "session":
			s.running.Go(func() { s.session(ctx, conn.User(), channel, requests) })
		default:
			s.running.Go(func() { ssh.DiscardRequests(requests) })
			s.running.Go(func() { s.jump(channel) })
		}
	}
}

func (s *Server) session(ctx context.Context, user string, channel ssh.Channel, requests <-chan *ssh.Request) {
	for request := range requests {
		var run struct{ Command string }
		ok := request.Type == "exec" && ssh.Unmarshal(request.Payload, &run) == nil
		if _ = request.Reply(ok, nil); ok {
			status := s.handle(ctx, Session{User: user, Command: run.Command, Stdin: channel, Stdout: channel, Stderr: channel.Stderr()})
			_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status)}))
			_ = channel.Close()
		}
	}
}

// jump makes the server a jump host, from which every host is the server itself.
func (s *Server) jump(channel ssh.Channel) {
	defer channel.Close()
	conn, err := net.Dial("tcp", s.listener.Addr().String())
	if err != nil {
		return
	}
	s.running.Go(func() {
		_, _ = io.Copy(conn, channel)
		_ = conn.Close()
	})
	_, _ = io.Copy(channel, conn)
}
