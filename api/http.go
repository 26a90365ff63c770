package api

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/rpc"
)

// maxHTTPReply bounds the JSON that is read from an HTTP route.
const maxHTTPReply = 1 << 20

// HTTP makes an authenticated request to the same controller. path is the
// whole of it, such as "/model/UUID/blobs/SHA256", and body may be nil.
//
// Any status but 200 is returned as a *params.Error. The caller closes the
// response's body; reading it fails with ErrBroken if the connection is lost.
func (c *Conn) HTTP(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	req, err := http.NewRequest(method, "https://"+c.addr+path, body)
	if err != nil {
		return nil, errors.Trace(err)
	}
	return c.do(ctx, req)
}

func (c *Conn) do(ctx context.Context, req *http.Request) (*http.Response, error) {
	bound, release := c.bind(ctx)
	req = req.WithContext(bound)
	c.authorize(req.Header)
	resp, err := c.http.Do(req)
	if err != nil {
		defer release()
		return nil, c.lost(ctx, rootCause(bound, err))
	}
	resp.Body = &responseBody{ReadCloser: resp.Body, release: release, lost: func(err error) error { return c.lost(ctx, err) }}
	if resp.StatusCode == http.StatusOK {
		return resp, nil
	}
	defer resp.Body.Close()
	var failure params.CharmsResponse
	if json.NewDecoder(io.LimitReader(resp.Body, maxHTTPReply)).Decode(&failure) != nil || failure.Error == "" {
		failure.Error = "the controller answered " + resp.Status
	}
	return nil, &params.Error{Message: failure.Error, Code: failure.ErrorCode}
}

// UploadCharm adds a packed charm of the given size to the model, and returns
// the URL that the controller gave it.
func (c *Conn) UploadCharm(ctx context.Context, archive io.Reader, size int64) (string, error) {
	req, err := http.NewRequest(http.MethodPost, "https://"+c.addr+c.info.path("charms"), io.NopCloser(archive))
	if err != nil {
		return "", errors.Trace(err)
	}
	req.ContentLength = size
	req.Header.Set("Content-Type", "application/zip")
	// A refusal then arrives before the upload, and is not lost in its midst.
	req.Header.Set("Expect", "100-continue")
	resp, err := c.do(ctx, req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	var result params.CharmsResponse
	err = json.NewDecoder(io.LimitReader(resp.Body, maxHTTPReply)).Decode(&result)
	return result.CharmURL, errors.Annotate(err, "cannot read the reply to the upload")
}

func (c *Conn) authorize(header http.Header) {
	credentials := c.info.Tag.String() + ":" + c.info.Password
	header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(credentials)))
	if c.info.Nonce != "" {
		header.Set(params.NonceHeader, c.info.Nonce)
	}
}

// bind returns a context that also ends with the connection, whose pings thus
// keep a transfer from waiting for ever on a frozen controller.
func (c *Conn) bind(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(c.rpc.Context(), cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// lost explains why a transfer that the caller began with ctx was cut short.
func (c *Conn) lost(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case c.Err() != nil:
		return c.Err()
	}
	return rpc.Broken(err)
}

type responseBody struct {
	io.ReadCloser
	release func()
	lost    func(error) error
}

func (b *responseBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.lost(err)
	}
	return n, err
}

func (b *responseBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
