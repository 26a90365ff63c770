// Package charmhub is a client of version 2 of Charmhub's API.
//
// Every download is checked against its size and SHA-256. A request that fails
// in passing is tried again, and one that stalls is given up. Nothing is sent
// until a method is called.
package charmhub

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"golang.org/x/net/http/httpproxy"

	"github.com/grigri-dev/grigri/core/proxy"
)

const (
	attempts   = 4
	firstDelay = time.Second
	maxDelay   = 30 * time.Second
	stallLimit = time.Minute
	maxReply   = 32 << 20
)

const errStalled = errors.ConstError("nothing came for a minute")

// Config says how to reach Charmhub.
type Config struct {
	URL   string         `json:"url"`
	Proxy proxy.Settings `json:"proxy"`
}

// Client calls one Charmhub. It holds no connection between calls.
type Client struct {
	url   string
	http  *http.Client
	clock clock.Clock
}

// New returns a client.
func New(config Config, clock clock.Clock) *Client {
	proxyFor := (&httpproxy.Config{HTTPProxy: config.Proxy.Http, HTTPSProxy: config.Proxy.Https, NoProxy: config.Proxy.NoProxy}).ProxyFunc()
	return &Client{url: strings.TrimRight(config.URL, "/"), clock: clock, http: &http.Client{Transport: &http.Transport{
		Proxy:             func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) },
		DisableKeepAlives: true,
	}}}
}

// passing is a failure that another attempt may not meet.
type passing struct {
	error
	// retryAfter is the server's Retry-After header.
	retryAfter string
}

// do sends a request until consume has had a whole reply. Each attempt calls consume afresh.
func (c *Client) do(ctx context.Context, method, address string, body []byte, consume func(io.Reader) error) error {
	for attempt, delay := 1, firstDelay; ; attempt, delay = attempt+1, 2*delay {
		err := c.attempt(ctx, method, address, body, consume)
		failure, isPassing := errors.AsType[passing](err)
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case !isPassing:
			return err
		case attempt == attempts:
			return errors.Errorf("%v (tried %d times)\nCheck charmhub-url and the proxy settings.", failure.error, attempts)
		}
		wait := delay
		if seconds, err := strconv.ParseUint(failure.retryAfter, 10, 16); err == nil {
			wait = min(time.Duration(seconds)*time.Second, maxDelay)
		}
		select {
		case <-c.clock.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Client) attempt(ctx context.Context, method, address string, body []byte, consume func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := c.clock.AfterFunc(stallLimit, func() { cancel(errStalled) })
	defer stall.Stop()
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return errors.Trace(err)
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return passing{error: err}
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		return consume(watchedBody{resp.Body, stall})
	}
	var reply struct {
		Errors []apiError `json:"error-list"`
	}
	err = errors.Errorf("%s answered %s", req.URL.Host, resp.Status)
	if json.NewDecoder(io.LimitReader(resp.Body, maxReply)).Decode(&reply) == nil && len(reply.Errors) > 0 {
		err = reply.Errors[0].asError()
	}
	if resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode >= http.StatusInternalServerError {
		return passing{err, resp.Header.Get("Retry-After")}
	}
	if resp.StatusCode == http.StatusBadRequest {
		return errors.WithType(err, errors.BadRequest)
	}
	return err
}

// watchedBody puts off the stall timer while bytes arrive.
type watchedBody struct {
	body  io.Reader
	stall clock.Timer
}

func (w watchedBody) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	w.stall.Reset(stallLimit)
	if err != nil && !errors.Is(err, io.EOF) {
		err = passing{error: err}
	}
	return n, err
}

type apiError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e apiError) asError() error {
	err := errors.Errorf("Charmhub says: %.500s", strings.TrimSpace(e.Message))
	if strings.HasSuffix(e.Code, "not-found") {
		return errors.WithType(err, errors.NotFound)
	}
	return err
}

// call makes a GET, or a POST if there is a request.
func (c *Client) call(ctx context.Context, path string, request, reply any) (err error) {
	method, body := http.MethodGet, []byte(nil)
	if request != nil {
		method = http.MethodPost
		if body, err = json.Marshal(request); err != nil {
			return errors.Trace(err)
		}
	}
	return c.do(ctx, method, c.url+"/v2/charms/"+path, body, func(r io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(r, maxReply))
		if err != nil {
			return err
		}
		return errors.Annotate(json.Unmarshal(data, reply), "the answer is not Charmhub's; check charmhub-url")
	})
}

// File is something to download.
type File struct {
	URL    string `json:"url"`
	Size   int64  `json:"size"`
	SHA256 string `json:"hash-sha-256"`
}

// Download gives consume the file's content, from the start at each attempt.
// Reading ends in an error, and not in io.EOF, unless the content is as promised.
func (c *Client) Download(ctx context.Context, file File, limit int64, consume func(io.Reader) error) error {
	if len(file.SHA256) != 2*sha256.Size {
		return errors.New("there is no SHA-256 to check the download against")
	}
	if file.Size > limit {
		return errors.Errorf("at %d bytes it is over the limit of %d GiB", file.Size, limit>>30)
	}
	return c.do(ctx, http.MethodGet, file.URL, nil, func(r io.Reader) error {
		return consume(&verifier{from: io.LimitReader(r, file.Size+1), want: file, hash: sha256.New()})
	})
}

type verifier struct {
	from io.Reader
	want File
	hash hash.Hash
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.from.Read(p)
	v.hash.Write(p[:n])
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	if got := hex.EncodeToString(v.hash.Sum(nil)); !strings.EqualFold(got, v.want.SHA256) {
		return n, errors.Errorf("the download has SHA-256 %s, but Charmhub promised %s", got, v.want.SHA256)
	}
	return n, err
}
