package agentapi

import (
	"context"
	"time"
)

// Scaler is the client of the facade that keeps applications at their minimum number of units.
type Scaler struct{ facade }

// NewScaler returns a client of the ApplicationScaler facade.
func NewScaler(caller Caller) Scaler { return Scaler{facade{caller, "ApplicationScaler"}} }

// Minimums is the applications of a model that have one, by name.
type Minimums struct {
	Applications map[string]Minimum `json:"applications,omitempty"`
	// LostAfter is how long a unit may be absent and still count. Zero is for ever.
	LostAfter time.Duration `json:"lost-after,omitempty"`
}

// Minimum is how many units an application wants, and how many are Alive.
type Minimum struct {
	Wanted int `json:"wanted"`
	Alive  int `json:"alive"`
}

// Watch follows the model's Minimums.
func (s Scaler) Watch() Watch[Minimums] { return watch[Minimums](s.facade, "Watch") }

// Absent names, by application with a minimum, the Alive units whose agents should be connected and are not.
func (s Scaler) Absent(ctx context.Context) (map[string][]string, error) {
	return ask[map[string][]string](ctx, s.facade, "Absent", nil)
}

// ScaleArgs names an application, and those of its units that no longer count.
type ScaleArgs struct {
	Application string   `json:"application"`
	Lost        []string `json:"lost,omitempty"`
}

// Scale adds some or all of the units that an application lacks, and returns their names.
func (s Scaler) Scale(ctx context.Context, args ScaleArgs) ([]string, error) {
	return ask[[]string](ctx, s.facade, "Scale", args)
}
