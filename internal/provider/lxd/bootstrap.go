package lxd

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/provider"
)

const (
	cloudInitLog   = "/var/log/cloud-init-output.log"
	reportInterval = 10 * time.Second
)

// Bootstrap implements provider.Provider. The container's user-data holds no
// secret: the agent and its keys follow by file push.
func (Provider) Bootstrap(ctx context.Context, spec provider.Spec, args provider.BootstrapParams) error {
	e := newEnviron(lxdclient.New(spec.Cloud.Endpoint), spec, clock.WallClock)
	start := args.StartParams
	start.Progress = func(step string) { args.Progress(strings.ToUpper(step[:1]) + step[1:]) }
	instance, err := e.StartInstance(ctx, start)
	if err != nil {
		return err
	}
	if args.Base != "" && args.Base != instance.Base {
		return unsupportedf("the image runs %s, and not %s\nLeave out --bootstrap-base, or name another image.", instance.Base, args.Base)
	}
	g := guest{environ: e, name: instance.ID}
	args.Progress("Waiting for cloud-init")
	if err := g.awaitCloudInit(ctx, args.Progress); err != nil {
		return err
	}
	if err := args.Install(ctx, instance, g); err != nil {
		if strings.Contains(err.Error(), "update the packages") {
			err = fmt.Errorf("%w\nIf containers cannot reach their package archive, set apt-http-proxy or apt-mirror, or bootstrap with "+
				"--model-default enable-os-refresh-update=false --model-default enable-os-upgrade=false", err)
		}
		return err
	}
	if err := args.Ready(ctx); err != nil {
		return g.withLog(ctx, err, "/var/log/juju/machine-"+args.MachineID+".log")
	}
	return nil
}

// guest implements provider.Host for an instance.
type guest struct {
	*environ
	name string
}

// Push implements provider.Host.
func (g guest) Push(ctx context.Context, path string, _ int64, content io.Reader) error {
	return g.client.PushFile(ctx, g.name, path, 0o600, content)
}

// Run implements provider.Host. LXD logs a command's arguments, so the script goes in a file.
func (g guest) Run(ctx context.Context, script string) error {
	const file = "/run/grigri-bootstrap.sh"
	if err := g.client.PushFile(ctx, g.name, file, 0o600, strings.NewReader(script)); err != nil {
		return err
	}
	result, err := g.client.Exec(ctx, g.name, "sh", "-ec", `exec <"$0"; rm "$0"; exec sh`, file)
	if err != nil || result.Code == 0 {
		return err
	}
	lines := strings.Split(strings.TrimSpace(result.Stderr), "\n")
	return errors.Errorf("%s (exit status %d)", strings.Join(lines[max(len(lines)-10, 0):], "\n"), result.Code)
}

// awaitCloudInit returns once the first boot is over, and meanwhile tells progress what it last printed.
func (g guest) awaitCloudInit(ctx context.Context, progress func(string)) error {
	var result lxdclient.Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = g.client.Exec(ctx, g.name, "sh", "-c", "cloud-init status --wait --long")
		done <- err
	}()
	for {
		select {
		case <-g.clock.After(reportInterval):
			progress("Still waiting for cloud-init: " + g.tail(ctx, cloudInitLog, 1))
		case err := <-done:
			if err == nil {
				err = cloudInitError(result)
			}
			if err == nil || errors.Is(err, errors.NotSupported) {
				return err
			}
			return g.withLog(ctx, err, cloudInitLog)
		}
	}
}

func cloudInitError(result lxdclient.Result) error {
	const (
		recovered   = 2
		noSuchThing = 127
	)
	switch {
	case result.Code == noSuchThing || strings.Contains(result.Stdout, "status: disabled"):
		return unsupportedf("the image does not run cloud-init, which machines need\nInstead, %s", useLocalImage)
	case result.Code != 0 && result.Code != recovered:
		return errors.Errorf("cloud-init failed:\n%s", indent(strings.TrimLeft(result.Stdout, ".\n")+result.Stderr))
	}
	return nil
}

// tail returns the last lines of a file, or "" if they cannot be had. It works after ctx has ended.
func (g guest) tail(ctx context.Context, file string, lines int) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportInterval)
	defer cancel()
	result, _ := g.client.Exec(ctx, g.name, "tail", "-n", fmt.Sprint(lines), file)
	return strings.TrimSpace(result.Stdout)
}

// withLog adds the end of a log to err, since the container is about to be deleted.
func (g guest) withLog(ctx context.Context, err error, file string) error {
	if end := g.tail(ctx, file, 10); end != "" {
		return fmt.Errorf("%w\n%s ends with:\n%s", err, file, indent(end))
	}
	return err
}

func indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ")
}
