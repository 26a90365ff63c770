package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/names"
)

// migrationPoll is how often the source is asked how far it is.
const migrationPoll = 100 * time.Millisecond

var migrationAPI = controllerFacade{"Migration", 1}

func migrateCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate [CONTROLLER:]MODEL CONTROLLER",
		Short: "Move a running model to another controller",
		Long: `Move a running model to another controller.

Its machines and workloads keep running. Hooks wait, and changes are refused,
until it has arrived. You must be a superuser of both controllers, and the
target needs a user for each who has access to the model.

The command returns when the migration has ended. Interrupting it stops nothing:
"grigri why" shows the phase, and --abort keeps the model where it is.`,
		Example: `  grigri migrate shop west --dry-run
  grigri migrate east:shop west
  grigri migrate --abort shop`,
		Args: positional("model", "controller?"),
	}
	source := controllerFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "Make the checks and list what would be sent, but move nothing")
	noWait := cmd.Flags().Bool("no-wait", false, "Return once the migration has begun")
	abort := cmd.Flags().Bool("abort", false, "Stop the model's migration")
	force := cmd.Flags().Bool("force", false, "With --abort, do without the word of a controller that is gone for good")
	out := inv.addOutput(cmd, "tabular", formatJSON, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		switch _, name := splitModel(args[0]); {
		case name == "":
			return usageErrorf("no model specified")
		case *abort && (*dryRun || len(args) > 1):
			return usageErrorf("--abort takes only the model")
		case !*abort && (len(args) < 2 || args[1] == ""):
			return usageErrorf("no target controller specified")
		case !*abort && *force:
			return usageErrorf("--force without --abort not valid")
		}
		if *source != "" && !strings.Contains(args[0], ":") {
			args[0] = *source + ":" + args[0]
		}
		m, err := inv.newMove(ctx, args)
		switch {
		case err != nil:
			return err
		case *abort:
			return m.abort(ctx, *force)
		case *dryRun:
			return m.rehearse(ctx, out)
		}
		return m.start(ctx, !*noWait)
	}
	return cmd
}

// move is one model's migration, as this client asks for it.
type move struct {
	inv    *invocation
	model  modelRef
	tag    string
	target clientstore.Controller
}

func (inv *invocation) newMove(ctx context.Context, args []string) (m move, err error) {
	m.inv = inv
	if m.model, err = inv.model(ctx, args[0]); err != nil {
		return m, err
	}
	if err := m.model.controller.CheckGrigri("migrate a model from"); err != nil {
		return m, err
	}
	if len(args) > 1 {
		if m.target, err = inv.controller(ctx, args[1]); err != nil {
			return m, err
		}
		if err := m.target.CheckGrigri("migrate a model to"); err != nil {
			return m, err
		}
	}
	if m.model, err = inv.findModel(ctx, m.model); err != nil {
		return m, err
	}
	m.tag = names.NewModelTag(m.model.uuid).String()
	return m, nil
}

// askController makes one call on a connection of its own.
func askController[Result any](ctx context.Context, inv *invocation, controller clientstore.Controller, method string, args any) (result Result, _ error) {
	conn, err := inv.dial(ctx, controller, "")
	if err != nil {
		return result, err
	}
	defer conn.Close()
	return ask[Result](ctx, conn, migrationAPI, method, args)
}

// askSource gets the target's ticket for the model, and passes it to a method of the source.
func askSource[Result any](ctx context.Context, m move, method string) (result Result, err error) {
	defer errors.DeferredAnnotatef(&err, "cannot migrate model %s to %s", m.model, m.target.Name)
	admission, err := askController[params.MigrationAdmission](ctx, m.inv, m.target, "Admit", params.Entity{Tag: m.tag})
	if err != nil {
		return result, errors.Annotatef(err, "on controller %s", m.target.Name)
	}
	admission.Target.Alias = m.target.Name
	for _, addr := range m.target.APIAddresses {
		// Behind NAT, this client may know of a way in that the target does not.
		if !slices.Contains(admission.Target.Addrs, addr) {
			admission.Target.Addrs = append(admission.Target.Addrs, addr)
		}
	}
	m.inv.doing("Waiting for both controllers to make their checks")
	return askController[Result](ctx, m.inv, m.model.controller, method, params.MigrateArgs{ModelTag: m.tag, Admission: admission})
}

func (m move) rehearse(ctx context.Context, out output) error {
	summary, err := askSource[params.ExportSummary](ctx, m, "Rehearse")
	if err != nil {
		return err
	}
	return out.write(summary, func() string {
		records, size := 0, int64(0)
		for _, kind := range summary.Kinds {
			records, size = records+kind.Records, size+kind.Bytes
		}
		return fmt.Sprintf("Model %s can move to %s, with %d records (%s).\n", m.model, m.target.Name, records, humanize.IBytes(uint64(size)))
	})
}

func (m move) start(ctx context.Context, wait bool) error {
	begun, err := askSource[params.MigrationProgress](ctx, m, "Start")
	if err != nil {
		return err
	}
	m.inv.infof("Migration started with ID \"%s:%d\"", m.model.uuid, begun.Attempt-1)
	if !wait {
		return nil
	}
	end, err := m.await(ctx)
	if err != nil {
		return err
	} else if end.Phase != params.PhaseDone {
		return errors.Errorf("cannot migrate model %s to %s: %s\nThe model goes on where it was. Mend that, and run the command again.", m.model, m.target.Name, end.Message)
	}
	m.inv.infof("Model %s is now on controller %s.", m.model.name, m.target.Name)
	return m.inv.recordMove(ctx, m.model, m.target)
}

func (m move) abort(ctx context.Context, force bool) error {
	if _, err := askController[struct{}](ctx, m.inv, m.model.controller, "Abort", params.AbortMigrationArgs{ModelTag: m.tag, Force: force}); err != nil {
		return err
	}
	_, err := m.await(ctx)
	if err == nil {
		m.inv.infof("Model %s stays on controller %s.", m.model.name, m.model.controller.Name)
	}
	return err
}

// await follows the migration to its end, and outlasts a source that restarts.
func (m move) await(ctx context.Context) (progress params.MigrationProgress, _ error) {
	for {
		conn, err := m.inv.dial(ctx, m.model.controller, "")
		if err == nil {
			progress, err = m.follow(ctx, conn, progress.Phase)
			_ = conn.Close()
		}
		if err == nil {
			return progress, nil
		}
		if ctx.Err() != nil || !isOutage(err) && !errors.Is(err, api.ErrBroken) && params.ErrCode(err) != params.CodeTryAgain {
			return progress, errors.Errorf("%v\nThe migration goes on. Follow it with \"grigri why -m %s\".", err, m.model)
		}
		// An interrupt is reported after the next dial.
		_ = m.inv.pause(ctx, 5*migrationPoll)
	}
}

func (m move) follow(ctx context.Context, conn *api.Conn, shown params.MigrationPhase) (params.MigrationProgress, error) {
	for {
		progress, err := ask[params.MigrationProgress](ctx, conn, migrationAPI, "Progress", params.Entity{Tag: m.tag})
		if err != nil {
			return params.MigrationProgress{Phase: shown}, err
		} else if !progress.Phase.Running() {
			return progress, nil
		}
		if progress.Phase != shown {
			shown = progress.Phase
			m.inv.infof("%s: %s", progress.Phase, progress.Message)
		}
		m.inv.doing("%s: %s", progress.Phase, progress.Message)
		if err := m.inv.pause(ctx, migrationPoll); err != nil {
			return progress, err
		}
	}
}

// recordMove has the client's files, and their selection, follow a model.
func (inv *invocation) recordMove(ctx context.Context, model modelRef, target clientstore.Controller) error {
	return inv.updateFiles(ctx, func(files *clientstore.Files) error {
		source := model.controller.Name
		selected := files.CurrentController() == source && files.CurrentModel(source) == model.name
		files.RemoveModel(source, model.uuid)
		files.SetModel(target.Name, model.name, model.uuid)
		if selected {
			files.SetCurrentController(target.Name)
			files.SetCurrentModel(target.Name, model.name)
		}
		return nil
	})
}

// followModel connects to a model that a login has been redirected from. It trusts the
// client's own record of the target, so that no controller can send a password astray.
func (inv *invocation) followModel(ctx context.Context, model modelRef, to params.MigrationTarget, hops int) (modelConn, error) {
	const maxHops = 10
	files, err := inv.readFiles(ctx)
	if err != nil {
		return modelConn{}, err
	}
	for _, name := range files.ControllerNames() {
		target, err := files.Controller(name)
		if err != nil || "controller-"+target.UUID != to.ControllerTag || hops == maxHops {
			continue
		}
		inv.infof("Model %s has moved to controller %s.", model.name, name)
		if err := inv.recordMove(ctx, model, target); err != nil {
			// The files are only a cache here, and may well be read-only.
			inv.debugf("%v", err)
		}
		model.controller = target
		conn, err := inv.dial(ctx, target, model.uuid)
		if further, moved := params.RedirectOf(err); moved {
			return inv.followModel(ctx, model, further, hops+1)
		}
		return modelConn{conn, model}, err
	}
	return modelConn{}, errors.Errorf("model %s has moved to controller %s, at %s\nAsk its administrator for a \"grigri register\" command.",
		model, to.Alias, strings.Join(to.Addrs, ", "))
}
