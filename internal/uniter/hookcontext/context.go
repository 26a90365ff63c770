// Package hookcontext is the model as one run of a hook sees it.
//
// What a hook has read stays the same until it ends. Writes to databags and ports are
// buffered, for the uniter to commit if the hook succeeds; status and leader
// settings are written at once. A Context is safe for concurrent use.
package hookcontext

import (
	"context"
	"encoding/json"
	"maps"
	"sync"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
)

// Leadership says whether the unit leads its application for the next 30 seconds.
type Leadership interface {
	IsLeader(context.Context) (bool, error)
}

// Config describes one run of a hook.
type Config struct {
	Unit        string
	Application string
	Hook        hook.Hook
	Snapshot    agentapi.UnitSnapshot
	Relations   []Relation
	Storage     []hook.Storage
	Caller      agentapi.Caller
	Leadership  Leadership
	ModelUUID   string
	Clock       clock.Clock
	// Boot is the machine's current boot.
	Boot string
	// Action is set, and Hook has no Kind, in an action.
	Action *Action
	// Restricted is set in the hooks that run beside the uniter.
	Restricted bool
	// Metrics is set only in collect-metrics.
	Metrics charm.Metrics
	// Logger takes the output of juju-log.
	Logger loggo.Logger
	// Complain, if set, also takes what is logged as an error, as ops does a traceback.
	Complain func(message string)
	// Interrupt is called when a question cannot be answered because the
	// controller is out of reach. The hook must not see that as a refusal.
	Interrupt func(cause error)
	// FetchResource returns the path of a file that has the resource's content.
	FetchResource func(ctx context.Context, name string, ref agentapi.ResourceRef) (string, error)
}

// Context serves the hook tools during one run of a hook.
type Context struct {
	config Config
	client agentapi.Uniter

	mu             sync.Mutex
	rebootFrom     string
	follower       bool
	secrets        secretState
	state          charmState
	leaderSettings map[string]string
	databags       map[agentapi.DatabagArgs]*databag
	network        networkState
	addedStorage   map[string]int
	metrics        []agentapi.Metric
}

// New returns the context for one run.
func New(config Config) *Context {
	return &Context{
		config:   config,
		client:   agentapi.NewUniter(interruptingCaller{config.Caller, config.Interrupt}),
		databags: map[agentapi.DatabagArgs]*databag{},
	}
}

// Unreachable tells a controller that could not answer from one that refused.
func Unreachable(err error) bool {
	code := params.ErrCode(err)
	return errors.Is(err, api.ErrBroken) || code == params.CodeNoQuorum || code == params.CodeTryAgain
}

type interruptingCaller struct {
	agentapi.Caller
	interrupt func(error)
}

func (c interruptingCaller) Call(ctx context.Context, facade string, version int, method string, args, result any) error {
	err := c.Caller.Call(ctx, facade, version, method, args, result)
	if Unreachable(err) {
		c.interrupt(err)
	}
	return err
}

// Unit returns the name of the unit that runs the hook.
func (c *Context) Unit() string { return c.config.Unit }

// Application returns the name of the unit's application.
func (c *Context) Application() string { return c.config.Application }

// Hook returns the hook that is running.
func (c *Context) Hook() hook.Hook { return c.config.Hook }

// Options returns every option of the charm, with null for those that have no value.
func (c *Context) Options() map[string]json.RawMessage { return c.config.Snapshot.Config }

// Addresses returns the unit's addresses.
func (c *Context) Addresses() (private, public string) {
	return c.config.Snapshot.PrivateAddress, c.config.Snapshot.PublicAddress
}

// Log writes a line to the unit's log.
func (c *Context) Log(level loggo.Level, message string) {
	if level >= loggo.ERROR && c.config.Complain != nil {
		c.config.Complain(message)
	}
	if h := c.config.Hook; h.IsRelation() {
		message = h.Relation.String() + ": " + message
	}
	c.config.Logger.Logf(level, "%s", message)
}

// Changes returns what the hook buffered, less writes that change nothing.
func (c *Context) Changes() agentapi.Commit {
	c.mu.Lock()
	defer c.mu.Unlock()
	return agentapi.Commit{
		RebootFrom: c.rebootFrom,
		Relations:  c.relationChanges(),
		Ports:      c.network.changes,
		State:      c.state.changes(),
		Secrets:    c.secretChanges(),
		AddStorage: maps.Clone(c.addedStorage),
	}
}
