// Package lxdclient speaks the part of LXD's REST API that Grigri needs, over
// the daemon's Unix socket.
//
// A call that starts a background operation returns when the operation ends.
// LXD's refusals satisfy errors.NotFound, AlreadyExists, Forbidden or
// BadRequest where they are one of those.
package lxdclient

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/juju/errors"
)

// maxResponse bounds what is read of one answer.
const maxResponse = 64 << 20

// Client reaches the default project of one daemon. It is safe for concurrent use, and
// holds no connection between calls.
type Client struct {
	socket string
	http   *http.Client
}

// New returns a client of the daemon that listens on socket.
func New(socket string) *Client {
	return &Client{socket: socket, http: &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}}}
}

// envelope wraps every JSON answer.
type envelope struct {
	Type      string          `json:"type"`
	Error     string          `json:"error"`
	Operation string          `json:"operation"`
	Metadata  json.RawMessage `json:"metadata"`
}

// path joins escaped elements under the API's root.
func path(elems ...string) string {
	joined := "/1.0"
	for _, elem := range elems {
		joined += "/" + url.PathEscape(elem)
	}
	return joined
}

// send makes one request, and returns the body of an answer that is not a refusal.
func (c *Client) send(ctx context.Context, method, target string, header http.Header, body io.Reader) ([]byte, error) {
	data, _, err := c.exchange(ctx, method, target, header, body)
	return data, err
}

// exchange is send, and also returns the answer's ETag.
func (c *Client) exchange(ctx context.Context, method, target string, header http.Header, body io.Reader) (_ []byte, etag string, _ error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://lxd"+target, body)
	if err != nil {
		return nil, "", errors.Trace(err)
	}
	if header != nil {
		request.Header = header
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, "", c.unreachable(ctx, err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	if err != nil {
		return nil, "", c.unreachable(ctx, err)
	}
	if response.StatusCode < http.StatusBadRequest {
		return data, response.Header.Get("ETag"), nil
	}
	var refusal envelope
	if json.Unmarshal(data, &refusal) != nil || refusal.Error == "" {
		refusal.Error = response.Status
	}
	return nil, "", refused(response.StatusCode, refusal.Error)
}

func refused(code int, message string) error {
	switch code {
	case http.StatusNotFound:
		return errors.NewNotFound(nil, message)
	case http.StatusConflict:
		return errors.NewAlreadyExists(nil, message)
	case http.StatusForbidden:
		return errors.NewForbidden(nil, message)
	case http.StatusBadRequest:
		return errors.NewBadRequest(nil, message)
	case http.StatusPreconditionFailed:
		return errChanged
	}
	return errors.New(message)
}

// call sends in as JSON, unless it is nil.
func (c *Client) call(ctx context.Context, method, target string, in any) (envelope, error) {
	var body io.Reader
	if in != nil {
		data, err := json.Marshal(in)
		if err != nil {
			return envelope{}, errors.Trace(err)
		}
		body = bytes.NewReader(data)
	}
	data, err := c.send(ctx, method, target, http.Header{"Content-Type": {"application/json"}}, body)
	if err != nil {
		return envelope{}, err
	}
	var answer envelope
	return answer, errors.Annotate(json.Unmarshal(data, &answer), "cannot read LXD's answer")
}

// Query is for what the client has no method for. It sends in, unless that is
// nil, to a target such as "/1.0/networks". Then it decodes the answer, or the
// result of the operation that it starts, into out, unless that is nil.
func (c *Client) Query(ctx context.Context, method, target string, in, out any) error {
	answer, err := c.call(ctx, method, target, in)
	if err == nil && answer.Type == "async" {
		answer.Metadata, err = c.await(ctx, answer.Operation, nil)
	}
	if err != nil || out == nil {
		return err
	}
	return errors.Annotate(json.Unmarshal(answer.Metadata, out), "cannot read LXD's answer")
}

func get[T any](ctx context.Context, c *Client, what, target string) (T, error) {
	var out T
	err := c.Query(ctx, http.MethodGet, target, nil, &out)
	return out, errors.Annotatef(err, "cannot read %s", what)
}

// Arch gives Juju's name for one of LXD's architectures.
func Arch(lxdName string) string {
	return strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64", "ppc64le", "ppc64el").Replace(lxdName)
}
