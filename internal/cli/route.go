package cli

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/pki"
)

const (
	// routePatience is how long an address has to finish answering, once it has begun within dialTimeout.
	routePatience = time.Minute
	maxRouteReply = 256 << 20
)

// askRoute makes a request of a route that needs no quorum, and so no connection
// of package api. The controller's own refusal is a *params.Error.
func (inv *invocation) askRoute(ctx context.Context, info api.Info, method, address, route string, reply any) error {
	tlsConfig, err := pki.ClientConfig(info.CACert)
	if err != nil {
		return err
	}
	tlsConfig.Time = inv.Clock.Now
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, TLSHandshakeTimeout: dialTimeout,
		TLSClientConfig: tlsConfig, DisableKeepAlives: true,
	}
	ctx, cancel := context.WithTimeout(ctx, routePatience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, "https://"+address+route, nil)
	if err != nil {
		return err
	}
	request.SetBasicAuth(info.Tag.String(), info.Password)
	response, err := transport.RoundTrip(request)
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Err
	} else if err != nil {
		return pki.BlameClock(err, inv.Clock.Now())
	}
	defer response.Body.Close()
	body := json.NewDecoder(io.LimitReader(response.Body, maxRouteReply))
	var refusal params.CharmsResponse
	switch {
	case response.StatusCode == http.StatusOK:
		return errors.Annotate(body.Decode(reply), "cannot read its answer")
	case body.Decode(&refusal) == nil && refusal.Error != "":
		return &params.Error{Message: refusal.Error, Code: refusal.ErrorCode}
	case response.StatusCode == http.StatusNotFound:
		return errors.NotImplementedf("route %s", route)
	}
	return errors.Errorf("it answered %s", response.Status)
}
