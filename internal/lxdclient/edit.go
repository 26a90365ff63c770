package lxdclient

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	"github.com/juju/errors"
)

// editAttempts bounds how often an edit starts again because another came first.
const editAttempts = 5

const errChanged = errors.ConstError("something else changed the instance meanwhile")

// writableInstance is all that LXD replaces when an instance is put.
type writableInstance struct {
	Architecture string            `json:"architecture"`
	Config       map[string]string `json:"config"`
	Devices      Devices           `json:"devices"`
	Ephemeral    bool              `json:"ephemeral"`
	Profiles     []string          `json:"profiles"`
	Stateful     bool              `json:"stateful"`
	Description  string            `json:"description"`
}

// EditInstance saves what edit makes of an instance's own config and devices, if
// it reports a change. Unlike UpdateInstance, it can take some away. Its errors
// are in LXD's words alone, so that the cause fits a line of status. If the
// instance changes meanwhile, edit is called again, so that no change is undone.
func (c *Client) EditInstance(ctx context.Context, name string, edit func(config map[string]string, devices Devices) (changed bool, _ error)) error {
	for attempt := 1; ; attempt++ {
		data, etag, err := c.exchange(ctx, http.MethodGet, path("instances", name), nil, nil)
		if err != nil {
			return errors.Trace(err)
		}
		answer := struct {
			Instance writableInstance `json:"metadata"`
		}{writableInstance{Config: map[string]string{}, Devices: Devices{}}}
		if err := json.Unmarshal(data, &answer); err != nil {
			return errors.Annotate(err, "cannot read LXD's answer")
		}
		if changed, err := edit(answer.Instance.Config, answer.Instance.Devices); err != nil || !changed {
			return errors.Trace(err)
		}
		if err := c.putInstance(ctx, name, answer.Instance, etag); !errors.Is(err, errChanged) || attempt == editAttempts {
			return errors.Trace(err)
		}
	}
}

// putInstance replaces an instance that still has the given ETag.
func (c *Client) putInstance(ctx context.Context, name string, instance writableInstance, etag string) error {
	body, err := json.Marshal(instance)
	if err != nil {
		return errors.Trace(err)
	}
	header := http.Header{"Content-Type": {"application/json"}, "If-Match": {etag}}
	data, err := c.send(ctx, http.MethodPut, path("instances", name), header, bytes.NewReader(body))
	if err != nil {
		return err
	}
	var answer envelope
	if err := json.Unmarshal(data, &answer); err != nil || answer.Type != "async" {
		return errors.Annotate(err, "cannot read LXD's answer")
	}
	_, err = c.await(ctx, answer.Operation, nil)
	return err
}
