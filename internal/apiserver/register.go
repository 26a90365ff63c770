package apiserver

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/audit"
	"github.com/grigri-dev/grigri/internal/registration"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

// serveRegister gives a password to a user who shows that they have their registration key.
func (s *Server) serveRegister(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(loginTimeout))
	var request registration.Sealed
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, registration.MaxMessage)).Decode(&request); err != nil {
		writeError(w, errors.NewBadRequest(err, "cannot read the registration"))
		return
	}
	reply, err := s.register(r.Context(), sourceOf(r), request)
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	// A peer that has gone cannot be told so.
	_ = json.NewEncoder(w).Encode(reply)
}

func (s *Server) register(ctx context.Context, source string, request registration.Sealed) (registration.Sealed, error) {
	st := s.services.State
	tag, err := names.ParseUserTag(request.User)
	if err != nil {
		return registration.Sealed{}, registration.ErrRefused
	}
	var key []byte
	controller, err := state.Read(ctx, st, func(v state.View) (state.Controller, error) {
		key = v.RegistrationKey(tag.Id(), s.services.Clock.Now())
		return v.Controller()
	})
	if err != nil {
		return registration.Sealed{}, errors.Trace(err)
	}
	// The key cannot be guessed, and without it nobody gets as far as the slow hash.
	choice, ok := registration.Open[registration.Choice](key, request)
	if !ok {
		return registration.Sealed{}, registration.ErrRefused
	}
	hash, err := s.throttle.hash(ctx, tag, choice.Password)
	if err != nil {
		return registration.Sealed{}, errors.Trace(err)
	}
	end := s.services.Audit.Begin(audit.Request{User: tag.Id(), Source: source, Call: "POST /register"})
	err = st.RegisterUser(ctx, tag.Id(), key, hash)
	end(nil, facade.WireError(err))
	if err != nil {
		return registration.Sealed{}, errors.Trace(err)
	}
	return registration.Seal(key, registration.Welcome{CACert: s.services.CACert, ControllerUUID: controller.UUID}), nil
}
