package apiserver

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

// forInstaller serves a route to the script that installs a machine's agent. It
// has the machine's credentials, but may run before the instance is recorded.
// Errors are one line of plain text, which the script shows as it is.
func (s *Server) forInstaller(method httpMethod) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTimeout))
		c, err := s.authenticateInstaller(r)
		if err == nil {
			err = method(c, w, r)
		}
		if err == nil {
			return
		}
		failure := facade.WireError(err)
		status := httpStatus(failure.Code)
		if errors.Is(err, errors.AlreadyExists) || errors.Is(err, state.ErrNotAlive) {
			status = http.StatusConflict
		}
		http.Error(w, failure.Message, status)
	})
}

func (s *Server) authenticateInstaller(r *http.Request) (*facade.Context, error) {
	user, password, _ := r.BasicAuth()
	modelUUID, st := r.PathValue("model"), s.services.State
	tag, err := names.ParseMachineTag(user)
	if err != nil || !names.IsValidModel(modelUUID) {
		return nil, errBadLogin
	}
	err = s.throttle.agent(r.Context(), sourceOf(r), func() error {
		identity, err := st.Authenticate(r.Context(), modelUUID, tag, password, r.Header.Get(params.NonceHeader))
		if err == nil && identity.ModelUUID != modelUUID {
			return errBadLogin
		}
		return err
	})
	if errors.Is(err, errors.Unauthorized) {
		return nil, errors.NewUnauthorized(nil, fmt.Sprintf(
			"the password of machine %s has been used, has expired or has been replaced; each host needs new user-data of its own", tag.Id()))
	} else if err != nil && !errors.Is(err, errors.NotProvisioned) {
		return nil, errors.Trace(err)
	}
	return &facade.Context{
		Services: s.services, Caller: facade.Caller{Tag: tag, Roles: facade.Machine}, ModelUUID: modelUUID, Model: st.Model(modelUUID),
	}, nil
}

// reportBoot takes an installer's word on its progress, as a form.
func reportBoot(c *facade.Context, w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxMessageBeforeLogin)
	if err := r.ParseForm(); err != nil {
		return errors.NewBadRequest(err, "cannot read the report")
	}
	field := func(name string, limit int) string {
		printable := func(r rune) rune {
			if !unicode.IsPrint(r) {
				return ' '
			}
			return r
		}
		return fmt.Sprintf("%.*s", limit, strings.TrimSpace(strings.Map(printable, r.PostForm.Get(name))))
	}
	report := state.BootReport{Host: field("host", 64), Hostname: field("hostname", 253), Step: field("step", 100), Failure: field("error", 1000)}
	if base, err := charm.ParseBase(field("base", 64)); err == nil {
		report.Base = base.String()
	}
	var hardware []string
	if arch := field("arch", 16); arch != "" && !strings.Contains(arch, " ") {
		hardware = append(hardware, "arch="+arch)
	}
	if cores, err := strconv.Atoi(field("cores", 8)); err == nil {
		hardware = append(hardware, fmt.Sprint("cores=", cores))
	}
	if kibibytes, err := strconv.ParseUint(field("mem", 16), 10, 64); err == nil {
		hardware = append(hardware, fmt.Sprintf("mem=%dM", kibibytes>>10))
	}
	report.Hardware = strings.Join(hardware, " ")
	return c.Model.ReportBoot(r.Context(), c.Caller.Tag.Id(), report)
}

// downloadTools serves the agent's archive for one version and architecture.
func downloadTools(c *facade.Context, w http.ResponseWriter, r *http.Request) error {
	wanted, err := version.ParseBinary(r.PathValue("version"))
	if err != nil {
		return errors.Trace(err)
	}
	archives, err := state.Read(r.Context(), c.State, func(v state.View) ([]tools.Tools, error) { return v.AgentBinaries(wanted.Number), nil })
	if err != nil {
		return errors.Trace(err)
	}
	for _, archive := range archives {
		if archive.Version == wanted {
			return sendBlob(c, w, archive.SHA256)
		}
	}
	return errors.NotFoundf("agent %s", wanted)
}
