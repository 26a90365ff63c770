package lxdclient

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/juju/errors"
)

// settleTimeout bounds the wait for a change that its caller has given up on.
const settleTimeout = time.Minute

type operation struct {
	// StatusCode is from 100 while it runs, 200 on success, and from 400 on failure.
	StatusCode int             `json:"status_code"`
	Err        string          `json:"err"`
	Metadata   json.RawMessage `json:"metadata"`
}

// await returns an operation's result. It tells progress, if set, how a download is going.
func (c *Client) await(ctx context.Context, location string, progress func(string)) (json.RawMessage, error) {
	location, _, _ = strings.Cut(location, "?")
	for shown := ""; ; {
		answer, err := c.call(ctx, http.MethodGet, location+"/wait?timeout=5", nil)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		// Some releases of LXD answer a wait that runs out, or one for a failed
		// operation, with an error. The operation itself says which it was.
		if err != nil {
			if answer, err = c.call(ctx, http.MethodGet, location, nil); errors.Is(err, errors.NotFound) {
				return nil, errors.New("LXD forgot the operation, as it does when it restarts")
			} else if err != nil {
				return nil, err
			}
		}
		var op operation
		if err := json.Unmarshal(answer.Metadata, &op); err != nil {
			return nil, errors.Annotate(err, "cannot read LXD's answer")
		}
		switch {
		case op.StatusCode >= http.StatusBadRequest:
			return nil, errors.New(op.Err)
		case op.StatusCode >= http.StatusOK:
			return op.Metadata, nil
		}
		var details struct {
			Download string `json:"download_progress"`
		}
		if json.Unmarshal(op.Metadata, &details) == nil && progress != nil && details.Download != shown && details.Download != "" {
			shown = details.Download
			progress(shown)
		}
	}
}

// change runs an operation on an instance. If ctx ends it asks LXD to cancel,
// which only a download allows, and waits for the outcome. Otherwise an instance
// could appear after the caller had cleaned up.
func (c *Client) change(ctx context.Context, method, target string, in any, progress func(string)) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	settling, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		limit, cancel := context.WithTimeout(settling, settleTimeout)
		defer cancel()
		<-limit.Done()
		giveUp()
	})()
	answer, err := c.call(settling, method, target, in)
	if err == nil {
		_, err = c.await(ctx, answer.Operation, progress)
	}
	if ctx.Err() == nil {
		return err
	}
	if answer.Operation != "" {
		_, _ = c.call(settling, http.MethodDelete, answer.Operation, nil)
		_, _ = c.await(settling, answer.Operation, nil)
	}
	return context.Cause(ctx)
}
