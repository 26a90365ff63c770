package agentapi

import "context"

// Seat is the client of the facade through which a machine becomes a controller, and stops being one.
type Seat struct{ facade }

// NewSeat returns a client of the Seat facade.
func NewSeat(caller Caller) Seat { return Seat{facade{caller, "Seat"}} }

// SeatSnapshot is what the calling machine is to be.
type SeatSnapshot struct {
	Controller bool `json:"controller,omitempty"`
	// Address is where the store's other members expect it. It is empty until there are any.
	Address string `json:"address,omitempty"`
	// Join has the addresses of the store's voters, while the machine is a learner.
	Join []string `json:"join,omitempty"`
}

// Watch follows the calling machine's seat.
func (s Seat) Watch() Watch[SeatSnapshot] { return watch[SeatSnapshot](s.facade, "Watch") }

// ControllerKeys are the secrets that all controllers share, as PEM.
type ControllerKeys struct {
	CAPrivateKey   string `json:"ca-private-key"`
	PeerCACert     string `json:"peer-ca-cert"`
	PeerCAKey      string `json:"peer-ca-key"`
	SystemIdentity string `json:"system-identity"`
}

// ServingInfo is what a new controller needs, but for a certificate of its own.
type ServingInfo struct {
	ControllerKeys
	APIPort   int `json:"api-port"`
	StatePort int `json:"state-port"`
	// Hosts are the machine's addresses.
	Hosts []string `json:"hosts"`
}

// ServingInfo is given only to a machine that is a learner in the store.
func (s Seat) ServingInfo(ctx context.Context) (ServingInfo, error) {
	return ask[ServingInfo](ctx, s.facade, "ServingInfo", nil)
}
