// Command grigri is the admin client. It also works when linked as juju.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/juju/clock"

	"github.com/grigri-dev/grigri/internal/cli"
)

func main() {
	if os.Getenv("GOGC") == "" {
		// A command is soon over, and collecting its small heap again and again would only delay it.
		debug.SetGCPercent(400)
	}
	// Listening for a signal that nohup or a shell has ignored would undo that.
	unignored := slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGHUP}, signal.Ignored)
	ctx, stop := signal.NotifyContext(context.Background(), append(unignored, syscall.SIGTERM)...)
	// The first signal asks the command to clean up, and a later one ends the
	// process. One that comes straight away is an echo: timeout(1) sends two.
	context.AfterFunc(ctx, func() { clock.WallClock.AfterFunc(time.Second, stop) })
	os.Exit(cli.Main(ctx, cli.Process{
		Args:   os.Args[1:],
		Getenv: os.Getenv,
		Stdin:  os.Stdin,
		Stdout: os.Stdout,
		Stderr: os.Stderr,
		Clock:  clock.WallClock,
	}))
}
