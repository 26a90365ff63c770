package manual

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/cloudconfig"
	"github.com/grigri-dev/grigri/internal/agentbin"
	"github.com/grigri-dev/grigri/internal/sshclient"
)

const logTimeout = 10 * time.Second

//go:embed host.sh
var functions string

// Host is an operator's host, reached as root. It implements provider.Host.
type Host struct {
	// Progress is told of each step that the installer begins.
	Progress func(string)

	target  sshclient.Target
	keyFile string
	owner   string
	client  *sshclient.Client
}

// Connect logs in, and changes nothing. owner is a token that marks what is then
// installed, so that Uninstall can tell it from anybody else's.
func Connect(ctx context.Context, target sshclient.Target, keyFile, owner string) (*Host, error) {
	client, err := sshclient.Dial(ctx, target, keyFile)
	if err != nil {
		return nil, err
	}
	return &Host{Progress: func(string) {}, target: target, keyFile: keyFile, owner: owner, client: client}, nil
}

// Close ends the connection.
func (h *Host) Close() { h.client.Close() }

// call runs a script that may use the functions in host.sh.
func (h *Host) call(ctx context.Context, script string) (string, error) {
	var text strings.Builder
	paths := agent.PathsUnder("/")
	for _, variable := range [][2]string{
		{"data", paths.DataDir},
		{"logs", paths.LogDir},
		{"uploads", agentbin.UploadDir(paths.DataDir)},
		{"dying", agent.UninstallMarkerPath(paths.DataDir)},
		{"uninstaller", cloudconfig.UninstallPath},
		{"owner", h.owner},
	} {
		fmt.Fprintf(&text, "%s=%s\n", variable[0], sshclient.Quote(variable[1]))
	}
	return h.client.Run(ctx, text.String()+functions+"# The call:\n"+script, func(line string) bool {
		step, ok := strings.CutPrefix(line, "grigri: ")
		if ok {
			h.Progress("On " + h.target.Host + ": " + step)
		}
		return ok
	})
}

// Run takes the host for its owner, unless it has another's agent, and runs a script there.
func (h *Host) Run(ctx context.Context, script string) error {
	_, err := h.call(ctx, "claim\n(\n"+script+"\n) 9>&-")
	if err == nil || ctx.Err() != nil {
		return err
	}
	// The installer ends with its own account of the failure, after the output that led to it.
	said := "\n" + err.Error()
	at := strings.LastIndex(said, "\nERROR ")
	if at < 0 {
		return err
	}
	cause, output := said[at+len("\nERROR "):], said[:at]
	if strings.Count(output, "\n") <= 1 {
		return errors.New(cause)
	}
	return errors.Errorf("%s\nIts output ends with:%s", cause, indent(output))
}

// Push implements provider.Host.
func (h *Host) Push(ctx context.Context, path string, size int64, content io.Reader) error {
	return h.client.Push(ctx, path, size, content)
}

// Authorize lets a key, given as a line of authorized_keys, log in as the user ubuntu.
func (h *Host) Authorize(ctx context.Context, key string) error {
	_, err := h.call(ctx, "authorize "+sshclient.Quote(key))
	return errors.Annotate(err, "cannot add the public key")
}

// Uninstall removes whatever the owner installed, even in part, and leaves any
// other agent alone. It waits for an installer that is still running.
func (h *Host) Uninstall(ctx context.Context) error {
	if _, err := h.call(ctx, "true"); err != nil {
		// An interrupt ends ssh too.
		client, err := sshclient.Dial(ctx, h.target, h.keyFile)
		if err != nil {
			return h.leftBehind(err)
		}
		h.client.Close()
		h.client = client
	}
	if _, err := h.call(ctx, "uninstall"); err != nil {
		return h.leftBehind(err)
	}
	return nil
}

func (h *Host) leftBehind(err error) error {
	return fmt.Errorf("cannot clean %s: %w\nAs root there, run %s", h.target.Host, err, cloudconfig.UninstallPath)
}

// LastLogLines quotes the end of the agent's log, on lines of its own, or is
// empty. It works after ctx has ended, which is when it is wanted.
func (h *Host) LastLogLines(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logTimeout)
	defer cancel()
	lines, _ := h.call(ctx, "last_log_lines")
	if lines = strings.TrimRightFunc(lines, unicode.IsSpace); lines == "" {
		return ""
	}
	return "\nThe agent's log ends with:" + indent("\n"+lines)
}

func indent(lines string) string { return strings.ReplaceAll(lines, "\n", "\n  ") }
