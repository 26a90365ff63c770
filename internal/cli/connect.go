package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/provider/local"
	"github.com/grigri-dev/grigri/names"
)

const dialTimeout = 10 * time.Second

// modelConn is a connection to a model.
type modelConn struct {
	*api.Conn
	ref modelRef
}

// modelAction is the part of a command that needs its model.
type modelAction func(ctx context.Context, model modelConn) error

// onModel gives cmd the --model flag and makes it run in two steps: prepare
// checks the arguments and reads files, and only then is the model dialled for
// the action that it returns.
func (inv *invocation) onModel(cmd *cobra.Command, prepare func(args []string) (modelAction, error)) *cobra.Command {
	name := modelFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		action, err := prepare(args)
		if err != nil {
			return err
		}
		ctx := cmd.Context()
		model, err := inv.dialModel(ctx, *name)
		if err != nil {
			return err
		}
		defer model.Close()
		err = action(ctx, model)
		if errors.Is(err, api.ErrBroken) {
			return errors.Errorf("%v\nWhat was asked may or may not have been done. Check with \"grigri status\".", err)
		}
		return err
	}
	return cmd
}

func (inv *invocation) dialModel(ctx context.Context, name string) (modelConn, error) {
	ref, err := inv.model(ctx, name)
	if err != nil {
		return modelConn{}, err
	}
	if names.IsValidModel(ref.uuid) {
		conn, err := inv.dial(ctx, ref.controller, ref.uuid)
		if target, moved := params.RedirectOf(err); moved {
			return inv.followModel(ctx, ref, target, 0)
		} else if params.ErrCode(err) != params.CodeModelNotFound {
			return modelConn{conn, ref}, err
		}
	}
	if ref, err = inv.findModel(ctx, ref); err != nil {
		return modelConn{}, err
	}
	conn, err := inv.dial(ctx, ref.controller, ref.uuid)
	return modelConn{conn, ref}, err
}

// dial connects to a model, or to the controller itself if modelUUID is empty.
func (inv *invocation) dial(ctx context.Context, controller clientstore.Controller, modelUUID string) (*api.Conn, error) {
	if controller.IsGrigri && !isLoggedIn(controller) {
		return nil, errNotLoggedIn(controller)
	}
	info, err := apiInfo(controller)
	if err != nil {
		return nil, err
	}
	if modelUUID != "" {
		info.ModelTag = names.NewModelTag(modelUUID)
	}
	inv.doing("Waiting for controller %s to answer", controller.Name)
	conn, err := api.Open(ctx, info, api.DialOpts{Timeout: dialTimeout, Clock: inv.Clock})
	switch {
	case err == nil:
		inv.debugf("connected to controller %s at %s as %s", controller.Name, conn.Addr(), controller.Account.User)
		inv.learnAddresses(ctx, controller, conn)
		inv.learnAuthority(ctx, controller, conn)
		return conn, nil
	case errors.Is(err, pki.ErrClock):
		return nil, fmt.Errorf("%w\n%s", err, clockHint)
	case errors.Is(err, api.ErrUnreachable):
		return nil, errors.WithType(errors.Errorf("%v\n%s", err, unreachableHint(controller)), api.ErrUnreachable)
	case params.ErrCode(err) == params.CodeNoQuorum:
		return nil, fmt.Errorf("cannot log in to controller %s: %w\n%s", controller.Name, err, noQuorumHint)
	}
	return nil, errors.Annotatef(err, "cannot log in to controller %s as %s", controller.Name, controller.Account.User)
}

func apiInfo(controller clientstore.Controller) (api.Info, error) {
	if err := controller.CheckAccount(); err != nil {
		return api.Info{}, err
	}
	account := controller.Account
	return api.Info{
		Addrs:    controller.APIAddresses,
		CACert:   controller.CACert,
		Tag:      names.NewUserTag(account.User),
		Password: account.Password,
	}, nil
}

func unreachableHint(controller clientstore.Controller) string {
	switch {
	case controller.CheckBootstrapped("kill") != nil:
		return fmt.Sprintf(`Check that controller %s is running, or select another with "grigri switch NAME".`, controller.Name)
	case controller.Cloud.Type == local.Type:
		return fmt.Sprintf(`Start it with "grigri local start %[1]s", or remove it with "grigri kill-controller %[1]s".`, controller.Name)
	}
	return fmt.Sprintf(`Check that its machine is running, or remove it with "grigri kill-controller %s".`, controller.Name)
}

// pause waits for d, unless ctx ends first.
func (inv *invocation) pause(ctx context.Context, d time.Duration) error {
	timer := inv.Clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.Chan():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
