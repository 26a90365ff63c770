package cli

import (
	"context"
	"time"

	"github.com/grigri-dev/grigri/api/params"
)

const redialDelay = time.Second

// isPassing reports whether a new connection may well fare better.
func isPassing(err error) bool {
	return isOutage(err) || params.ErrCode(err) == params.CodeStopped || params.ErrCode(err) == params.CodeTryAgain
}

// redial runs action on one connection after another, until it ends for a reason other than an outage.
func (inv *invocation) redial(ctx context.Context, ref modelRef, delay time.Duration, action modelAction) error {
	for warned := false; ; warned = true {
		model, err := inv.dialModel(ctx, ref.String())
		if err == nil {
			warned, err = false, action(ctx, model)
			model.Close()
		}
		if !isPassing(err) || ctx.Err() != nil {
			return err
		}
		if !warned {
			inv.warnf("controller %s does not answer; trying again until it does", ref.controller.Name)
		}
		if err := inv.pause(ctx, delay); err != nil {
			return err
		}
	}
}
