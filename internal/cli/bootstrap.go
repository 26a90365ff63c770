package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/bootstrap"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/controllerconfig"
)

const (
	adminUser       = "admin"
	controllerModel = "controller"
)

func bootstrapCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bootstrap CLOUD [CONTROLLER]",
		Short: "Start a controller, with a model called default",
		Long: `Start a controller, with a model called default, and select that model.

On the cloud "local" each machine is a supervised process on this host, which
needs no root and no other software. On "lxd", also called "localhost", each is
a container of this host's LXD. On "manual/USER@HOST" the controller is a host
of yours, reached over SSH. CLOUD[/REGION] may also be one from add-cloud.

A bootstrap that fails or is interrupted leaves nothing behind.`,
		Example: `  grigri bootstrap local dev
  grigri bootstrap lxd dev
  grigri bootstrap manual/ubuntu@10.0.0.5 prod --public-address ctl.example.com
  grigri bootstrap local ci --no-switch --model-default update-status-hook-interval=10s`,
		Args: positional("cloud", "controller?"),
	}
	configs := cmd.Flags().StringArray("config", nil, "A `setting` for the controller or its first models, as KEY=VALUE or a YAML file")
	defaults := cmd.Flags().StringArray("model-default", nil, "A `setting` for every model, as KEY=VALUE or a YAML file")
	ownConstraints := constraintsFlag(cmd, "bootstrap-constraints", "The `constraints` on the controller's machine")
	modelConstraints := constraintsFlag(cmd, "constraints", "The `constraints` on the first models' machines")
	base := baseFlag(cmd, "bootstrap-base", "The `base` of the controller's machine, such as ubuntu@24.04")
	placement := cmd.Flags().String("to", "", "The `placement` of the controller's machine, such as zone=node2")
	addresses := addAddressFlags(cmd)
	noSwitch := cmd.Flags().Bool("no-switch", false, "Leave the current controller selected")
	// Juju's --force allows a base that it does not support, and Grigri has no such list.
	cmd.Flags().Bool("force", false, "")
	cmd.Flags().Lookup("force").Hidden = true
	extras := addBootstrapExtras(cmd)
	refuseFlags(cmd, "the controller runs the jujud that is beside this client", "agent-version", "build-agent")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		name := defaultControllerName(args[0])
		if len(args) > 1 {
			name = args[1]
		}
		if err := clientstore.CheckControllerName(name); err != nil {
			return usageError(err)
		}
		store, err := clientstore.Locate(inv.Getenv)
		if err != nil {
			return err
		}
		files, err := store.Read(ctx)
		if err != nil {
			return err
		}
		if err := files.CheckNameFree(name); err != nil {
			return err
		}
		selected := files.CurrentController()
		var clientKey clientstore.SSHKey
		request := bootstrap.Args{
			CloudName:            args[0],
			ControllerName:       name,
			DataDir:              store.Dir,
			BootstrapConstraints: *ownConstraints,
			ModelConstraints:     *modelConstraints,
			Base:                 base.String(),
			Placement:            *placement,
			Addresses:            addresses.given(),
			Progress: func(step string) {
				if !inv.quiet {
					inv.progress.Step(step)
				}
			},
			Record: func(result bootstrap.Result) error {
				if err := extras.giveTo(ctx, result); err != nil {
					return err
				}
				return store.Update(ctx, func(files *clientstore.Files) error {
					if err := recordController(files, name, result); err != nil {
						return err
					}
					files.KeepSSHKey(clientKey)
					if !*noSwitch {
						files.OfferCurrentController(name)
					}
					selected = files.CurrentController()
					return nil
				})
			},
		}
		if request.Config, err = inv.readModelConfig(*configs, append(controllerconfig.Keys(), "api-port", "state-port", "bootstrap-timeout")...); err != nil {
			return err
		}
		if clientKey, err = inv.authorizeClient(request.Config); err != nil {
			return err
		}
		if request.ModelDefaults, err = inv.readModelConfig(*defaults); err != nil {
			return err
		}
		if err := useAddedCloud(store, &request); err != nil {
			return errors.Annotatef(err, "cannot bootstrap %q", name)
		}
		if err := inv.readExtras(extras, store, &request); err != nil {
			return err
		}
		if request.BinDir, err = executableDir(); err != nil {
			return err
		}

		result, err := bootstrap.Run(ctx, request)
		if err != nil {
			return err
		}
		inv.progress.Done()
		inv.infof("Bootstrap complete, controller %q is now available at %s", name, strings.Join(result.APIAddresses, ", "))
		inv.checkClientKey(clientKey)
		if result.Notice != "" {
			inv.warnf("%s", result.Notice)
		}
		if selected == name {
			inv.infof("Model %q is selected. Deploy a charm to it with \"grigri deploy ./CHARM\".", result.HostedModelName)
		} else if !*noSwitch {
			inv.explainSelectionKept(selected, name)
		}
		return nil
	}
	return cmd
}

func defaultControllerName(cloudName string) string {
	if strings.HasPrefix(cloudName, cloud.Manual+"/") {
		return cloud.Manual
	}
	return strings.ReplaceAll(cloudName, "/", "-")
}

func recordController(files *clientstore.Files, name string, result bootstrap.Result) error {
	if err := files.AddController(clientstore.Controller{
		Name:         name,
		UUID:         result.ControllerUUID,
		APIAddresses: result.APIAddresses,
		CACert:       result.CACert,
		AgentVersion: version.Current().String(),
		Account:      clientstore.Account{User: adminUser, Password: result.AdminPassword, Access: "superuser"},
		Cloud:        result.Cloud,
		IsGrigri:     true,
	}); err != nil {
		return err
	}
	hosted := adminUser + "/" + result.HostedModelName
	files.SetModel(name, adminUser+"/"+controllerModel, result.ControllerModelUUID)
	files.SetModel(name, hosted, result.HostedModelUUID)
	files.SetCurrentModel(name, hosted)
	return nil
}

// executableDir follows links, so that one named juju finds jujud beside the real client.
func executableDir() (string, error) {
	path, err := os.Executable()
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	return filepath.Dir(path), errors.Annotate(err, "cannot find this client's own directory")
}
