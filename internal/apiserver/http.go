package apiserver

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/peers"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// transferTimeout is how long an HTTP peer may make no progress.
const transferTimeout = time.Minute

// httpMethod serves an authenticated request. It returns an error only if it has written nothing.
type httpMethod func(*facade.Context, http.ResponseWriter, *http.Request) error

// authenticated serves a route to callers who have one of the roles in who.
func (s *Server) authenticated(who facade.Role, method httpMethod) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, err := s.authenticateHTTP(r)
		if err == nil {
			request := facade.Request{Name: r.Method + " " + strings.TrimPrefix(r.URL.Path, "/model/"+c.ModelUUID), Who: who}
			_, err = c.Serve(r.Context(), request, func(ctx context.Context, c *facade.Context) (any, error) {
				// A transfer waits on its socket, and not on its context.
				defer context.AfterFunc(ctx, func() { disconnect(ctx) })()
				return nil, method(c, w, r.WithContext(ctx))
			})
		}
		if isOutage(err) && fromAgent(r) {
			// As for a lost controller, the agent tries again and fails no hook.
			panic(http.ErrAbortHandler)
		} else if err != nil {
			writeError(w, err)
		}
	})
}

func writeError(w http.ResponseWriter, err error) {
	// The server reads a little of any body that is left before it replies.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTimeout))
	failure := facade.WireError(err)
	writeJSON(w, httpStatus(failure.Code), params.CharmsResponse{Error: failure.Message, ErrorCode: failure.Code})
}

func isOutage(err error) bool {
	return errors.Is(err, store.ErrNoQuorum) || errors.Is(err, store.ErrClosed) || errors.Is(err, peers.ErrUnreachable)
}

func fromAgent(r *http.Request) bool {
	user, _, _ := r.BasicAuth()
	tag, err := names.ParseTag(user)
	return err == nil && tag.Kind() != names.UserTagKind
}

func httpStatus(code string) int {
	switch code {
	case params.CodeUnauthorized, params.CodeNoCreds, params.CodeDead, params.CodeNotProvisioned:
		return http.StatusUnauthorized
	case params.CodeNotFound, params.CodeModelNotFound, params.CodeUserNotFound:
		return http.StatusNotFound
	case params.CodeBadRequest, params.CodeNotValid, params.CodeNotSupported:
		return http.StatusBadRequest
	case params.CodeForbidden:
		return http.StatusForbidden
	case params.CodeMethodNotAllowed:
		return http.StatusMethodNotAllowed
	case params.CodeNotYetAvailable:
		return http.StatusConflict
	case params.CodeQuotaLimitExceeded:
		return http.StatusRequestEntityTooLarge
	case params.CodeTryAgain, params.CodeNoQuorum:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func writeJSON(w http.ResponseWriter, status int, body params.CharmsResponse) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	// A peer that has gone cannot be told so.
	_ = json.NewEncoder(w).Encode(body)
}

// steady renews a socket's deadline before each read, so that a transfer may
// take any time but may not stall. Sockets know only the wall clock.
type steady struct {
	io.Reader
	setDeadline func(time.Time) error
}

func (s steady) Read(p []byte) (int, error) {
	if err := s.setDeadline(time.Now().Add(transferTimeout)); err != nil {
		return 0, err
	}
	return s.Reader.Read(p)
}
