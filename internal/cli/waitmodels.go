package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
)

const (
	firstPoll   = 25 * time.Millisecond
	slowestPoll = time.Second
	// outageLimit is how long a wait outlasts a controller that is restarting.
	outageLimit = time.Minute
)

// waitForModels waits until no model is left for which doomed is true, and
// says meanwhile what each one is waiting for. A zero timeout is no limit.
func (inv *invocation) waitForModels(ctx context.Context, controller clientstore.Controller, timeout time.Duration, doomed func(params.ModelSummary) bool) error {
	var conn *api.Conn
	defer func() {
		if conn != nil {
			conn.Close()
		}
	}()
	list := func() (_ []params.ModelSummary, err error) {
		if conn == nil || conn.Err() != nil {
			if conn, err = inv.dial(ctx, controller, ""); err != nil {
				return nil, err
			}
		}
		return conn.Models(ctx)
	}

	holdUps := inv.watchHoldUps(controller)
	defer holdUps.close()
	start := inv.Clock.Now()
	answered := start
	for delay := firstPoll; ; delay = min(delay*5/4, slowestPoll) {
		var pending string
		models, err := list()
		switch now := inv.Clock.Now(); {
		case err == nil:
			answered = now
			if pending = describePending(models, doomed); pending == "" {
				return nil
			}
		case isOutage(err) && now.Sub(answered) < outageLimit:
			pending = fmt.Sprintf("controller %s to answer", controller.Name)
		default:
			return err
		}
		expired := timeout > 0 && inv.Clock.Now().Sub(start) >= timeout
		holdUps.check(ctx, models, doomed, expired)
		if expired {
			return errors.NewTimeout(nil, fmt.Sprintf("timed out after %v waiting for %s", timeout, pending))
		}
		inv.doing("Waiting for %s", pending)
		if err := inv.pause(ctx, delay); err != nil {
			return errors.Annotatef(err, "cannot wait for %s", pending)
		}
	}
}

func isOutage(err error) bool {
	return errors.Is(err, api.ErrBroken) || errors.Is(err, api.ErrUnreachable) || params.ErrCode(err) == params.CodeNoQuorum
}

func describePending(models []params.ModelSummary, doomed func(params.ModelSummary) bool) string {
	var pending []string
	for _, model := range models {
		if doomed(model) {
			left := strings.TrimPrefix(model.Status.Info, "waiting for ")
			pending = append(pending, strings.TrimSuffix(fmt.Sprintf("model %s to be removed: %s", model.Name, left), ": "))
		}
	}
	if len(pending) > 2 {
		pending = append(pending[:1], fmt.Sprintf("%d more models", len(pending)-1))
	}
	return strings.Join(pending, "; and ")
}
