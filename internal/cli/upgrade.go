package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentbin"
	"github.com/grigri-dev/grigri/internal/clientstore"
)

var upgradesAPI = controllerFacade{"Upgrades", 1}

// upgrade is what upgrade-controller and upgrade-model have in common.
type upgrade struct {
	inv    *invocation
	args   params.UpgradeArgs
	noWait bool

	controller clientstore.Controller
	modelUUID  string
	// subject is such as `model "web"`.
	subject string
	// agents has, by architecture, the directories whose binaries may be uploaded.
	agents map[string]string
}

func (inv *invocation) newUpgrade(cmd *cobra.Command) *upgrade {
	u := &upgrade{inv: inv}
	flags := cmd.Flags()
	flags.Var(&parsedFlag{parse: func(text string) (err error) {
		u.args.Version, err = version.Parse(text)
		return err
	}}, "agent-version", "Upgrade to this `version`, which the controller already has")
	flags.BoolVar(&u.args.DryRun, "dry-run", false, "Make every check, and change nothing")
	flags.BoolVar(&u.args.InterruptHooks, "interrupt-hooks", false, "Do not wait for running hooks, which then run again")
	flags.BoolVar(&u.noWait, "no-wait", false, "Return once the upgrade has begun")
	flags.DurationVar(&u.args.Timeout, "timeout", 0, "Go back if a new agent is not healthy within this `time` (default 10m)")
	flags.BoolP("yes", "y", false, "")
	flags.Lookup("yes").Hidden = true
	refuseFlags(cmd, "the binaries are those beside this client, or ones that the controller has", "build-agent", "agent-stream")
	return u
}

func upgradeControllerCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upgrade-controller",
		Short: "Upgrade a controller to the binaries beside this client",
		Long: `Upgrade a controller to the binaries beside this client.

Running hooks end first, and the next ones wait for the upgrade. The controller
machines then change version one at a time. If one fails, all go back unaided.`,
		Example: `  grigri upgrade-controller --dry-run
  grigri upgrade-controller
  grigri upgrade-controller --abort`,
		Args: positional(),
	}
	u, name := inv.newUpgrade(cmd), controllerFlag(cmd)
	dir := cmd.Flags().String("agent-dir", "", "Take jujud and jujuc from this `directory`")
	abort := cmd.Flags().Bool("abort", false, "Call off the upgrade that is under way")
	cmd.Flags().BoolVar(&u.args.IgnoreAgentVersions, "ignore-agent-versions", false, "Go ahead though a model has missed the last upgrade")
	cmd.MarkFlagsMutuallyExclusive("abort", "agent-version", "agent-dir")
	cmd.MarkFlagsMutuallyExclusive("abort", "dry-run")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		ctx := cmd.Context()
		if u.controller, err = inv.controller(ctx, *name); err != nil {
			return err
		}
		if err := u.controller.CheckGrigri("upgrade"); err != nil {
			return err
		}
		if u.args.Version == (version.Number{}) && !*abort {
			if err := u.findAgents(ctx, *dir); err != nil {
				return errors.Annotatef(err, "cannot upgrade controller %s", u.controller.Name)
			}
		}
		if u.modelUUID, err = inv.controllerModelUUID(ctx, u.controller); err != nil {
			return err
		}
		u.subject = "controller " + u.controller.Name
		conn, err := inv.dial(ctx, u.controller, u.modelUUID)
		if err != nil {
			return err
		}
		defer conn.Close()
		if *abort {
			return u.abort(ctx, conn)
		}
		return u.run(ctx, conn)
	}
	return cmd
}

func upgradeModelCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upgrade-model",
		Short: "Upgrade a model's agents to this client's version",
		Long: `Upgrade a model's agents to this client's version, which the controller must have.

Each machine restarts its agent between hooks, and its workloads run on. One whose
new agent fails goes back unaided. Run the command again to have it try again.`,
		Example: `  grigri upgrade-model --dry-run
  grigri upgrade-model -m prod`,
		Args: positional(),
	}
	u, name := inv.newUpgrade(cmd), modelFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		ref, err := inv.model(ctx, *name)
		if err != nil {
			return err
		}
		if err := ref.controller.CheckGrigri("upgrade a model of"); err != nil {
			return err
		}
		model, err := inv.dialModel(ctx, *name)
		if err != nil {
			return err
		}
		defer model.Close()
		if own, err := inv.controllerModelUUID(ctx, ref.controller); err == nil && own == model.ref.uuid {
			return errors.New("cannot upgrade the controller's model by itself\nUse \"grigri upgrade-controller\".")
		}
		u.controller, u.modelUUID, u.subject = ref.controller, model.ref.uuid, "model "+model.ref.name
		if u.args.Version == (version.Number{}) {
			// The controller seldom lacks them, so a client that has no agents of its own version only offers none.
			if err := u.findAgents(ctx, ""); err != nil || u.args.Version != version.Current() {
				u.args.Version, u.args.Offered = version.Current(), nil
			}
		}
		return u.run(ctx, model.Conn)
	}
	return cmd
}

func (inv *invocation) controllerModelUUID(ctx context.Context, controller clientstore.Controller) (string, error) {
	conn, err := inv.dial(ctx, controller, "")
	if err != nil {
		return "", err
	}
	defer conn.Close()
	models, err := conn.Models(ctx)
	if i := slices.IndexFunc(models, func(m params.ModelSummary) bool { return m.IsController }); i >= 0 {
		return models[i].UUID, nil
	}
	return "", cmp.Or(err, errors.Errorf("cannot upgrade controller %s: that takes a superuser", controller.Name))
}

// findAgents chooses the binaries in dir, or else those beside this client.
func (u *upgrade) findAgents(ctx context.Context, dir string) (err error) {
	if dir == "" {
		if dir, err = executableDir(); err != nil {
			return err
		}
	}
	if u.agents = agentbin.Find(dir); len(u.agents) == 0 {
		return errors.Errorf("there are no jujud and jujuc for Linux in %q\nInstall a whole package, or pass --agent-dir.", dir)
	}
	u.args.Offered = slices.Sorted(maps.Keys(u.agents))
	u.args.Version, err = agentbin.Version(ctx, u.agents)
	return err
}

func (u *upgrade) run(ctx context.Context, conn *api.Conn) error {
	rehearsal := u.args
	rehearsal.DryRun = true
	plan, err := ask[params.UpgradePlan](ctx, conn, upgradesAPI, "Start", rehearsal)
	if err != nil {
		return err
	}
	nothingToDo := plan.From == u.args.Version && len(plan.Machines) == 0
	change := fmt.Sprintf("%s from %s to %s", u.subject, plan.From, u.args.Version)
	if plan.From == u.args.Version {
		change = fmt.Sprintf("the rest of %s to %s", u.subject, u.args.Version)
	}
	if !u.args.DryRun {
		if err := u.start(ctx, conn, plan); err != nil {
			return err
		}
	}
	switch {
	case nothingToDo:
		return u.inv.print(fmt.Sprintf("no upgrades available: %s has version %s\n", u.subject, plan.From))
	case u.args.DryRun:
		return u.inv.print(fmt.Sprintf("would upgrade %s\nmachines: %s\n", change, cmp.Or(strings.Join(plan.Machines, ", "), "none")))
	}
	u.inv.infof("Upgrading %s", change)
	if u.noWait {
		return nil
	}
	progress, err := u.await(ctx)
	if err != nil {
		return err
	} else if progress.Failure != "" {
		return errors.Errorf("cannot upgrade %s: %s\nWhat failed has gone back to its old version. Mend the cause, and repeat this command.", u.subject, progress.Failure)
	} else if len(progress.Down) > 0 {
		u.inv.warnf("these machines are down, and will upgrade when they return: %s", strings.Join(progress.Down, ", "))
	}
	return u.inv.print(fmt.Sprintf("upgraded %s to %s\n", u.subject, u.args.Version))
}

func (u *upgrade) start(ctx context.Context, conn *api.Conn, plan params.UpgradePlan) error {
	for _, arch := range plan.Upload {
		u.inv.doing("Uploading the agent for %s", arch)
		packed, archive, err := agentbin.Pack(u.agents[arch], arch)
		if err != nil {
			return err
		}
		archive.Version.Number = u.args.Version
		path := fmt.Sprintf("/model/%s/tools/%s?sha256=%s", u.modelUUID, archive.Version, archive.SHA256)
		response, err := conn.HTTP(ctx, http.MethodPut, path, bytes.NewReader(packed))
		if err != nil {
			return errors.Annotate(err, "cannot upload the agent")
		}
		response.Body.Close()
	}
	_, err := ask[params.UpgradePlan](ctx, conn, upgradesAPI, "Start", u.args)
	return err
}

func (u *upgrade) abort(ctx context.Context, conn *api.Conn) error {
	if err := tell(ctx, conn, upgradesAPI, "Abort", nil); err != nil || u.noWait {
		return err
	}
	if _, err := u.await(ctx); err != nil {
		return err
	}
	return u.inv.print(fmt.Sprintf("called off the upgrade of %s\n", u.subject))
}

// await returns how the upgrade ended. A controller whose new binary hangs is away for the whole timeout.
func (u *upgrade) await(ctx context.Context) (params.UpgradeProgress, error) {
	var conn *api.Conn
	defer func() {
		if conn != nil {
			conn.Close()
		}
	}()
	poll := func() (_ params.UpgradeProgress, err error) {
		if conn == nil || conn.Err() != nil {
			if conn, err = u.inv.dial(ctx, u.controller, u.modelUUID); err != nil {
				return params.UpgradeProgress{}, err
			}
		}
		return ask[params.UpgradeProgress](ctx, conn, upgradesAPI, "Progress", nil)
	}
	answered := u.inv.Clock.Now()
	limit := cmp.Or(u.args.Timeout, params.DefaultUpgradeTimeout) + 2*outageLimit
	for delay := firstPoll; ; delay = min(delay*5/4, slowestPoll/4) {
		progress, err := poll()
		switch now := u.inv.Clock.Now(); {
		case err == nil && progress.Waiting == "":
			return progress, nil
		case err == nil:
			answered = now
			u.inv.doing("%s", strings.ToUpper(progress.Waiting[:1])+progress.Waiting[1:])
		case !isOutage(err) && params.ErrCode(err) != params.CodeTryAgain || now.Sub(answered) > limit:
			return progress, errors.Errorf("cannot follow the upgrade, which goes on regardless: %v", err)
		}
		if err := u.inv.pause(ctx, delay); err != nil {
			return progress, errors.Errorf("cannot follow the upgrade, which goes on regardless: %v", err)
		}
	}
}
