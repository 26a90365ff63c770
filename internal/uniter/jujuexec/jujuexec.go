// Package jujuexec carries a command from juju-exec to a unit's agent on the same
// machine, and its outcome back.
//
// The socket lies in a directory that only the agent's user may enter. A caller
// that hangs up withdraws its command, or ends it if it has begun.
package jujuexec

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/privatesocket"
)

// noticeInterval is how often a caller may hear what it is waiting for.
const noticeInterval = 3 * time.Second

// Request is a script, and the relation hook that it is to see itself in, if any.
type Request struct {
	Commands string `json:"commands"`
	// Relation is an id such as 7 or db:7.
	Relation          string `json:"relation,omitempty"`
	RemoteUnit        string `json:"remote-unit,omitempty"`
	RemoteApplication string `json:"remote-application,omitempty"`
	// ForceRemoteUnit accepts a RemoteUnit that is not in the relation, or none.
	ForceRemoteUnit bool `json:"force-remote-unit,omitempty"`
}

// reply is any number of notices, and then a result.
type reply struct {
	Waiting string               `json:"waiting,omitempty"`
	Result  *agentapi.TaskResult `json:"result,omitempty"`
}

func socketDir(agentDir string) string { return filepath.Join(agentDir, "exec") }

// Send has the agent run a command. Meanwhile it tells waiting of each thing that holds it up.
func Send(agentDir string, request Request, waiting func(string)) (agentapi.TaskResult, error) {
	conn, err := privatesocket.Dial(socketDir(agentDir))
	if errors.Is(err, os.ErrPermission) {
		return agentapi.TaskResult{}, errors.New("permission denied: run juju-exec as root")
	} else if err != nil {
		return agentapi.TaskResult{}, errors.New("its agent is not running, or has not reached the controller")
	}
	defer conn.Close()
	err = json.NewEncoder(conn).Encode(request)
	for decoder := json.NewDecoder(conn); err == nil; {
		var answer reply
		if err = decoder.Decode(&answer); answer.Result != nil {
			return *answer.Result, nil
		} else if err == nil {
			waiting(answer.Waiting)
		}
	}
	return agentapi.TaskResult{}, errors.New("its agent stopped or lost the controller; the command may have run in part")
}

// Command is a request that the agent has yet to answer.
type Command struct {
	Request
	// Wanted ends when the caller hangs up.
	Wanted context.Context

	begun  chan struct{}
	result chan agentapi.TaskResult
}

// Begin stops the notices of what the command waits for.
func (c *Command) Begin() { close(c.begun) }

// Finish answers the caller.
func (c *Command) Finish(result agentapi.TaskResult) { c.result <- result }

// Server accepts commands for one unit.
type Server struct {
	AgentDir string
	// Commands takes each command in turn.
	Commands chan<- *Command
	// Activity says what the unit is busy with.
	Activity func() string
	Clock    clock.Clock
}

// Serve returns when ctx ends or the socket fails.
func (s Server) Serve(ctx context.Context) error {
	listener, err := privatesocket.Listen(socketDir(s.AgentDir))
	if err != nil {
		return errors.Annotate(err, "cannot listen for juju-exec")
	}
	var callers sync.WaitGroup
	defer callers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	callers.Go(func() {
		<-ctx.Done()
		listener.Close()
	})
	for {
		conn, err := listener.Accept()
		if err != nil {
			return errors.Annotate(err, "cannot accept a call from juju-exec")
		}
		callers.Go(func() { s.answer(ctx, conn) })
	}
}

func (s Server) answer(ctx context.Context, conn net.Conn) {
	wanted, withdraw := context.WithCancel(ctx)
	defer withdraw()
	context.AfterFunc(wanted, func() { conn.Close() })
	command := &Command{Wanted: wanted, begun: make(chan struct{}), result: make(chan agentapi.TaskResult, 1)}
	if json.NewDecoder(conn).Decode(&command.Request) != nil {
		return
	}
	go func() {
		defer withdraw()
		_, _ = io.Copy(io.Discard, conn)
	}()

	// A caller that cannot be written to has hung up, which the reader above notices.
	encoder := json.NewEncoder(conn)
	timer := s.Clock.NewTimer(noticeInterval)
	defer timer.Stop()
	queue, begun, notice, told := s.Commands, command.begun, timer.Chan(), ""
	for {
		select {
		case queue <- command:
			queue = nil
		case <-begun:
			begun, notice = nil, nil
		case <-notice:
			if activity := s.Activity(); activity != told {
				told = activity
				_ = encoder.Encode(reply{Waiting: activity})
			}
			timer.Reset(noticeInterval)
		case result := <-command.result:
			_ = encoder.Encode(reply{Result: &result})
			return
		case <-wanted.Done():
			return
		}
	}
}
