package controller

import (
	"context"
	"os"
	"path/filepath"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/bootstrapparams"
	"github.com/grigri-dev/grigri/internal/sshkeys"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/store"
)

// Bootstrap makes a new controller's store from its agent.conf and its
// bootstrap parameters, and then deletes those, which hold the admin's password.
// The migrations are the release's, for a backup that an earlier one made.
func Bootstrap(ctx context.Context, env common.Env, migrations ...store.Migration) error {
	conf := env.Agent.CurrentConfig()
	if conf.Serving == nil {
		return errors.Errorf("the agent.conf of %s has no controllerkey", conf.Tag)
	}
	path := filepath.Join(conf.Paths.DataDir, bootstrapparams.File)
	data, err := os.ReadFile(path)
	if err != nil {
		return errors.Annotate(err, "cannot read the bootstrap parameters")
	}
	params, err := bootstrapparams.Parse(data)
	if err != nil {
		return errors.Trace(err)
	}
	restore, err := readRestore(conf.Paths.DataDir)
	if err != nil {
		return errors.Annotate(err, "cannot read the restore's parameters")
	}

	opened, err := openStore(ctx, env, conf, store.Config{Create: true, CreateFormat: restore.StoreFormat})
	if err != nil {
		return errors.Trace(err)
	}
	st := state.New(opened, env.Clock)
	if restore.Archive == "" {
		err = initializeStore(ctx, st, conf, params)
	} else if err = loadBackup(ctx, opened, restore.Archive, conf.Paths.DataDir, migrations); err == nil {
		err = restoreStore(ctx, st, conf, params, restore)
	}
	if err != nil {
		_ = opened.Close()
		return errors.Trace(err)
	}
	if err := opened.Close(); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(os.Remove(path))
}

func initializeStore(ctx context.Context, st *state.State, conf agent.Config, params bootstrapparams.Params) error {
	if err := keepAgentBinaries(ctx, st, conf.Paths.DataDir); err != nil {
		return err
	}
	return st.Initialize(ctx, initializeArgs(conf, params))
}

func initializeArgs(conf agent.Config, params bootstrapparams.Params) state.InitializeArgs {
	return state.InitializeArgs{
		Controller: state.Controller{
			UUID:          conf.Controller.Id(),
			Name:          params.ControllerName,
			ModelUUID:     conf.Model.Id(),
			CACert:        conf.CACert,
			APIPort:       conf.Serving.APIPort,
			StatePort:     conf.Serving.StatePort,
			SystemKey:     systemKey(conf.Serving.SystemIdentity),
			Cloud:         params.Cloud,
			ModelDefaults: params.ModelDefaults,
		},
		APIAddresses:       params.APIAddresses,
		AdminPassword:      params.AdminPassword,
		AgentVersion:       version.Current(),
		HostedModelName:    params.HostedModelName,
		HostedModelUUID:    params.HostedModelUUID,
		Instance:           params.Instance,
		MachineAddresses:   params.GivenAddresses,
		MachinePassword:    conf.OldPassword,
		MachineNonce:       conf.Nonce,
		ModelConfig:        params.ModelConfig,
		HostedModelConfig:  params.HostedModelConfig,
		ModelConstraints:   params.ModelConstraints,
		MachineConstraints: params.BootstrapConstraints,
	}
}

// systemKey returns the public half of a controller's identity, if it has one.
func systemKey(identity string) string {
	signer, err := ssh.ParsePrivateKey([]byte(identity))
	if err != nil {
		return ""
	}
	return sshkeys.Key{Public: signer.PublicKey(), Comment: sshkeys.SystemComment}.String()
}
