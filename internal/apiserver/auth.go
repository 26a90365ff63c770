package apiserver

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/netip"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

// errBadLogin has the words that Juju's clients compare.
var errBadLogin = errors.NewUnauthorized(nil, "invalid entity name or password")

// authenticate checks credentials for a model, or for the controller if
// modelUUID is empty, and returns the context of that caller's calls.
func (s *Server) authenticate(ctx context.Context, source, modelUUID string, login params.LoginRequest) (*facade.Context, error) {
	if modelUUID != "" && !names.IsValidModel(modelUUID) {
		return nil, errors.WithType(fmt.Errorf("unknown model: %.64q", modelUUID), state.ErrModelNotFound)
	}
	if login.AuthTag == "" {
		return nil, &params.Error{Code: params.CodeNoCreds, Message: "no credentials provided"}
	}
	tag, err := names.ParseTag(login.AuthTag)
	if err != nil {
		return nil, errBadLogin
	}

	st := s.services.State
	var identity state.Identity
	check := func() (err error) {
		identity, err = st.Authenticate(ctx, modelUUID, tag, login.Credentials, login.Nonce)
		if machine, ok := tag.(names.MachineTag); ok && (errors.Is(err, errors.Unauthorized) || errors.Is(err, state.ErrModelNotFound)) {
			// If this fails, the agent's next attempt is noted.
			_ = st.NoteRefusedMachine(ctx, modelUUID, machine, source)
		}
		return err
	}
	caller := facade.Caller{Tag: tag, Source: source}
	switch tag.(type) {
	case names.UserTag:
		if err = s.throttle.user(ctx, source, tag.Id(), check); err == nil {
			caller.Login = state.Login{ID: rand.Text(), Stamp: identity.Stamp}
			caller.Roles, err = state.Read(ctx, st, func(v state.View) (facade.Role, error) {
				return facade.UserRoles(v, tag.Id(), caller.Login, modelUUID)
			})
		}
	case names.MachineTag, names.UnitTag:
		if err = s.throttle.agent(ctx, source, check); err == nil {
			caller.Agent = identity
			caller.Roles, err = agentRoles(identity, modelUUID)
		} else {
			s.noteRefusal(ctx, source, modelUUID, tag, err)
		}
	default:
		err = errBadLogin
	}
	if err == nil {
		// The check has just brought the mirror up to date.
		err = st.CheckAdmitted(state.Unconfirmed(ctx), identity)
	}
	if err != nil {
		s.services.Logger.Debugf("refused %.100s from %s: %v", tag, source, err)
		return nil, errors.Trace(err)
	}
	admit(ctx)

	c := &facade.Context{Services: s.services, Caller: caller, ModelUUID: modelUUID}
	if modelUUID != "" {
		c.Model = st.Model(modelUUID)
	}
	return c, nil
}

// authenticateHTTP checks a request's Basic credentials.
func (s *Server) authenticateHTTP(r *http.Request) (*facade.Context, error) {
	login := params.LoginRequest{Nonce: r.Header.Get(params.NonceHeader)}
	login.AuthTag, login.Credentials, _ = r.BasicAuth()
	return s.authenticate(r.Context(), sourceOf(r), r.PathValue("model"), login)
}

func agentRoles(identity state.Identity, modelUUID string) (facade.Role, error) {
	var roles facade.Role
	if identity.IsController {
		roles = facade.ControllerAgent
	}
	if identity.ModelUUID == modelUUID {
		if identity.Tag.Kind() == names.UnitTagKind {
			return facade.Unit, nil
		}
		roles |= facade.Machine
	}
	if roles == 0 {
		return 0, facade.ErrPermission
	}
	return roles, nil
}

// sourceOf names where a request came from.
func sourceOf(r *http.Request) string { return sourceAt(r.RemoteAddr) }

// sourceAt names the host at an address. One IPv6 host commonly has a whole /64.
func sourceAt(address string) string {
	peer, err := netip.ParseAddrPort(address)
	if err != nil {
		return address
	}
	ip := peer.Addr().Unmap()
	if ip.Is4() {
		return ip.String()
	}
	return netip.PrefixFrom(ip, 64).Masked().String()
}
