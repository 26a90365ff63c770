package uniter

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
	"github.com/grigri-dev/grigri/internal/uniter/runner"
)

// slowHook is how long a hook runs before the controller is told when it began.
// A quicker one costs no write for that, and a quicker update-status none at all.
const slowHook = 30 * time.Second

// attend stays with a running hook until stop is called: it reports one that is
// slow, and ends one that the operator cancels. Meanwhile it alone sets the agent's status.
func (u *Uniter) attend(ctx context.Context, d decision, interrupt func(error)) (stop func()) {
	info := runningStatus(d.Hook, u.progress.Pending)
	info.Data[status.KeyStarted] = u.config.Clock.Now().UTC().Format(time.RFC3339)
	slow := u.config.Clock.NewTimer(slowHook)
	ended := make(chan struct{})
	var attendant sync.WaitGroup
	attendant.Go(func() {
		for {
			model, changed := u.model.Get()
			if cancel := model.Snapshot.Cancel; cancel.Serial > d.Snapshot.Cancel.Serial && cancel.Hook == d.Hook.Name() {
				interrupt(&runner.Failure{Reason: "cancelled by cancel-hook", Cancelled: true})
				return
			}
			select {
			case <-ended:
				return
			case <-changed:
			case <-slow.Chan():
				if err := u.setAgentStatus(ctx, info, nil); err != nil {
					// The write may have landed, so the next status is news whatever it is.
					u.published = status.Info{}
					u.config.Logger.Debugf("%v", err)
				}
			}
		}
	})
	return func() {
		close(ended)
		attendant.Wait()
		slow.Stop()
	}
}

// runningStatus shows a hook, with its last failure if this is a retry.
func runningStatus(h hook.Hook, pending *resolver.Pending) status.Info {
	data := map[string]string{status.KeyHook: h.Name()}
	if pending != nil && pending.Failures > 0 {
		data = failureData(pending)
	}
	return status.Info{Status: status.Executing, Message: "running " + h.String(), Data: data}
}

func failureData(pending *resolver.Pending) map[string]string {
	data := map[string]string{status.KeyHook: pending.Hook.Name(), status.KeyError: pending.Reason, status.KeyFailures: strconv.Itoa(pending.Failures)}
	if pending.ExitCode != 0 {
		data[status.KeyExitCode] = strconv.Itoa(pending.ExitCode)
	}
	if pending.Failures > 1 && pending.FirstFailed != 0 {
		data[status.KeyFailingSince] = time.Unix(pending.FirstFailed, 0).UTC().Format(time.RFC3339)
	}
	if pending.Output != "" {
		data[status.KeyOutput] = pending.Output
	}
	return data
}
