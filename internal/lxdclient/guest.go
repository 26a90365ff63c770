package lxdclient

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/juju/errors"
)

func filesPath(instance, file string) string {
	return path("instances", instance, "files") + "?path=" + url.QueryEscape(file)
}

// PushFile writes a file that root owns, in a directory that exists.
func (c *Client) PushFile(ctx context.Context, instance, file string, mode fs.FileMode, content io.Reader) error {
	header := make(http.Header)
	header.Set("Content-Type", "application/octet-stream")
	header.Set("X-LXD-type", "file")
	header.Set("X-LXD-uid", "0")
	header.Set("X-LXD-gid", "0")
	header.Set("X-LXD-mode", fmt.Sprintf("%04o", mode.Perm()))
	_, err := c.send(ctx, http.MethodPost, filesPath(instance, file), header, content)
	return errors.Annotatef(err, "cannot write %s in LXD instance %q", file, instance)
}

// ReadFile reads a file in an instance.
func (c *Client) ReadFile(ctx context.Context, instance, file string) ([]byte, error) {
	data, err := c.send(ctx, http.MethodGet, filesPath(instance, file), nil, nil)
	return data, errors.Annotatef(err, "cannot read %s in LXD instance %q", file, instance)
}

// ReadDir names the entries of a directory in an instance.
func (c *Client) ReadDir(ctx context.Context, instance, dir string) ([]string, error) {
	return get[[]string](ctx, c, fmt.Sprintf("%s in LXD instance %q", dir, instance), filesPath(instance, dir))
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Exec runs a command as root in an instance, with no input. A command that
// ran and failed is no error.
func (c *Client) Exec(ctx context.Context, instance string, command ...string) (Result, error) {
	result, err := c.exec(ctx, instance, command)
	return result, errors.Annotatef(err, "cannot run a command in LXD instance %q", instance)
}

func (c *Client) exec(ctx context.Context, instance string, command []string) (Result, error) {
	var ended struct {
		Return int
		// Output has the location of each stream's log, by file descriptor.
		Output map[string]string
	}
	request := map[string]any{"command": command, "record-output": true}
	if err := c.Query(ctx, http.MethodPost, path("instances", instance, "exec"), request, &ended); err != nil {
		return Result{}, err
	}
	streams := make(map[string]string)
	for fd, location := range ended.Output {
		data, err := c.send(ctx, http.MethodGet, location, nil, nil)
		if err != nil {
			return Result{}, err
		}
		streams[fd] = string(data)
		// LXD expires a log that this fails to delete.
		_, _ = c.send(ctx, http.MethodDelete, location, nil, nil)
	}
	return Result{Stdout: streams["1"], Stderr: streams["2"], Code: ended.Return}, nil
}
