package migration

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/state"
)

// Route is followed by the name of a step. TicketHeader carries the only credential.
const (
	Route        = "/migration/"
	TicketHeader = "X-Grigri-Migration-Ticket"
)

// The steps, in the order of their first use.
const (
	stepCheck    = "check"
	stepBegin    = "begin"
	stepRecords  = "records"
	stepMissing  = "missing"
	stepBlob     = "blob"
	stepLog      = "log"
	stepVerify   = "verify"
	stepActivate = "activate"
	stepSettled  = "settled"
	stepClose    = "close"
)

const (
	dialTimeout = 10 * time.Second
	// answerTimeout is how long the target has to answer a request that it has all of.
	answerTimeout = 10 * time.Minute
	// maxMessage has room for the largest record, in base 64.
	maxMessage = 64 << 20
)

type verification struct {
	Summary  params.ExportSummary `json:"summary"`
	Manifest state.Manifest       `json:"manifest"`
}

type offer struct {
	Manifest state.Manifest         `json:"manifest"`
	Target   params.MigrationTarget `json:"target"`
}

type decision struct {
	Taken   bool   `json:"taken,omitempty"`
	Refusal string `json:"refusal,omitempty"`
}

// client speaks to the first of the target's machines that has quorum, and keeps to that one.
type client struct {
	admission params.MigrationAdmission
	http      *http.Client
	addr      string
}

func newClient(admission params.MigrationAdmission) *client { return &client{admission: admission} }

func (c *client) connect(ctx context.Context) error {
	tlsConfig, err := pki.ClientConfig(c.admission.Target.CACert)
	if err != nil {
		return errors.Annotate(err, "cannot use the target's CA certificate")
	}
	c.http = &http.Client{
		Transport:     &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true, ResponseHeaderTimeout: answerTimeout},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	var failures []string
	for _, addr := range c.admission.Target.Addrs {
		if err = c.probe(ctx, addr); err == nil {
			c.addr = addr
			return nil
		}
		if failure, ok := errors.AsType[*net.OpError](err); ok {
			err = failure.Err
		}
		failures = append(failures, fmt.Sprintf("%s: %v", addr, err))
	}
	return errors.Errorf("the source cannot reach controller %s at %s", c.admission.Target.Alias, strings.Join(failures, "; nor at "))
}

func (c *client) probe(ctx context.Context, addr string) error {
	// Sockets know only the wall clock.
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+addr+"/health", nil)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
		return errors.New("it has no quorum")
	}
	return nil
}

// call sends args as JSON. Either they or result may be nil.
func (c *client) call(ctx context.Context, step string, args, result any) error {
	data, err := json.Marshal(args)
	if err != nil {
		return errors.Trace(err)
	}
	return c.send(ctx, step, bytes.NewReader(data), result)
}

func (c *client) send(ctx context.Context, step string, body io.Reader, result any) error {
	if c.addr == "" {
		if err := c.connect(ctx); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+c.addr+Route+step, body)
	if err != nil {
		return errors.Trace(err)
	}
	request.Header.Set(TicketHeader, c.admission.Ticket)
	response, err := c.http.Do(request)
	if err != nil {
		return errors.Annotatef(err, "lost the connection to controller %s", c.admission.Target.Alias)
	}
	defer response.Body.Close()
	reply := json.NewDecoder(io.LimitReader(response.Body, maxMessage))
	if response.StatusCode == http.StatusOK {
		if result == nil {
			return nil
		}
		return errors.Annotate(reply.Decode(result), "cannot read the target's answer")
	}
	var failure params.CharmsResponse
	if reply.Decode(&failure) != nil || failure.Error == "" {
		return errors.Errorf("the target answered %s", response.Status)
	}
	refusal := &params.Error{Message: failure.Error, Code: failure.ErrorCode}
	switch refusal.Code {
	case params.CodeForbidden, params.CodeUnauthorized, params.CodeQuotaLimitExceeded:
		return errors.WithType(refusal, state.ErrObstructed)
	}
	return refusal
}
