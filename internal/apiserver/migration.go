package apiserver

import (
	"encoding/json"
	"net/http"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/migration"
)

// serveMigration takes a step of an import from another controller, whose ticket is its only credential.
func (s *Server) serveMigration(w http.ResponseWriter, r *http.Request) {
	var reply any
	admitted, err := s.services.State.Import(r.Context(), r.Header.Get(migration.TicketHeader))
	if err == nil {
		admit(r.Context())
		control := http.NewResponseController(w)
		receiver := migration.Receiver{State: s.services.State, Import: admitted, Blobs: s.services.Blobs, Logs: s.services.Logs}
		reply, err = receiver.Serve(r.Context(), r.PathValue("step"), steady{r.Body, control.SetReadDeadline})
	}
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	// A source that hears nothing asks again.
	_ = json.NewEncoder(w).Encode(reply)
}

// redirectInfo is how Juju's clients learn where to go, after a login that was redirected.
type redirectInfo struct {
	Servers [][]params.HostPort `json:"servers"`
	CACert  string              `json:"ca-cert"`
}

func (s *session) redirectInfo() (redirectInfo, error) {
	target := s.redirected.Load()
	if target == nil {
		return redirectInfo{}, errors.New("not redirected")
	}
	return redirectInfo{Servers: [][]params.HostPort{hostPorts(target.Addrs)}, CACert: target.CACert}, nil
}
