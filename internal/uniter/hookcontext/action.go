package hookcontext

import (
	"context"
	"encoding/json"
	"strings"
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/nested"
)

// maxKeyDepth keeps results within what JSON and YAML readers accept.
const maxKeyDepth = 50

// Action is the state of one run of an action. It is safe for concurrent use.
type Action struct {
	ID int
	// Parameters is a JSON object.
	Parameters json.RawMessage

	mu      sync.Mutex
	values  json.RawMessage
	failed  bool
	message string
}

// Action returns the action that is running.
func (c *Context) Action() (*Action, error) {
	if c.config.Action == nil {
		return nil, errors.New("not running an action")
	}
	return c.config.Action, nil
}

// LogAction adds a message to an action's log at once.
func (c *Context) LogAction(ctx context.Context, action *Action, message string) error {
	tasks := agentapi.NewTasks(interruptingCaller{c.config.Caller, c.config.Interrupt})
	return errors.Trace(tasks.Log(ctx, action.ID, message))
}

// ActionValue is a result, under a key whose dots nest.
type ActionValue struct{ Key, Value string }

// Set adds all of the results or none. A later one replaces whatever is in its way.
func (a *Action) Set(results []ActionValue) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	values := map[string]any{}
	if a.values != nil {
		if err := json.Unmarshal(a.values, &values); err != nil {
			return errors.Trace(err)
		}
	}
	for _, result := range results {
		keys := strings.Split(result.Key, ".")
		if len(keys) > maxKeyDepth {
			return errors.Errorf("cannot set the results: a key may have at most %d parts", maxKeyDepth)
		}
		nested.Set(values, keys, result.Value)
	}
	encoded, err := json.Marshal(values)
	if err != nil {
		return errors.Trace(err)
	}
	if len(encoded) > agentapi.MaxTaskValues {
		return errors.Errorf("cannot set the results: they would be over the limit of %d MiB", agentapi.MaxTaskValues>>20)
	}
	a.values = encoded
	return nil
}

// Fail makes the action fail when it ends.
func (a *Action) Fail(message string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.failed, a.message = true, message
}

// Amend adds what the action's tools said to the result of its process.
func (a *Action) Amend(result *agentapi.TaskResult) {
	a.mu.Lock()
	defer a.mu.Unlock()
	result.Output.Values = a.values
	// If the process was cut short, that is the news.
	if a.failed && result.Output.Code != nil {
		result.Status, result.Message = agentapi.TaskFailed, a.message
	}
}
