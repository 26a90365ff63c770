package bootstrap

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"time"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/cloudconfig/instancecfg"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/backup"
	"github.com/grigri-dev/grigri/internal/bootstrapparams"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/sshkeys"
	"github.com/grigri-dev/grigri/names"
)

// controller is a controller in the making.
type controller struct {
	args     Args
	settings settings
	result   Result
	// restoring is nil unless it is made from a backup.
	restoring *restoring
}

func (c *controller) create(ctx context.Context, p provider.Provider) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.settings.timeout,
		errors.NewTimeout(nil, "it took longer than the "+timeoutKey+" of "+c.settings.timeout.String()))
	defer cancel()
	icfg, err := c.describe()
	if err != nil {
		return err
	}
	err = p.Bootstrap(ctx, provider.Spec{
		Cloud:          c.result.Cloud,
		ControllerUUID: c.result.ControllerUUID,
		ModelUUID:      c.result.ControllerModelUUID,
		Config:         c.settings.model,
	}, provider.BootstrapParams{
		StartParams: provider.StartParams{
			MachineID:      icfg.MachineId,
			InstanceConfig: icfg,
			Base:           c.settings.base,
			Placement:      c.args.Placement,
			Constraints:    c.args.BootstrapConstraints.WithFallbacks(c.args.ModelConstraints),
			ToolsDir:       c.args.BinDir,
		},
		Restoring: c.restoring != nil,
		Install:   c.install,
		Configure: c.configure,
		Ready:     c.ready,
		Progress:  c.args.Progress,
	})
	if err != nil || c.args.Record == nil {
		return err
	}
	return c.args.Record(c.result)
}

// describe returns what is known of the controller's machine before it exists.
func (c *controller) describe() (*instancecfg.InstanceConfig, error) {
	icfg, err := instancecfg.NewBootstrapInstanceConfig(
		names.NewControllerTag(c.result.ControllerUUID), c.args.BootstrapConstraints, c.args.ModelConstraints, "")
	if err != nil {
		return nil, errors.Trace(err)
	}
	if c.restoring != nil {
		icfg.MachineId = c.restoring.Machine.ID
		icfg.MachineAgentServiceName = "jujud-" + names.NewMachineTag(icfg.MachineId).String()
	}
	model := c.settings.model
	icfg.Tags = instancecfg.InstanceTags(c.modelConfig(), icfg.Jobs)
	icfg.AuthorizedKeys, icfg.CloudInitUserData = model.AuthorizedKeys(), model.CloudInitUserData()
	icfg.AptProxySettings, icfg.AptMirror = model.AptProxySettings(), model.AptMirror()
	icfg.ControllerName, icfg.Cloud, icfg.ModelDefaults = c.args.ControllerName, instancecfg.Cloud(c.result.Cloud), c.settings.defaults
	icfg.HostedModelConfig = map[string]any{"name": c.result.HostedModelName, "uuid": c.result.HostedModelUUID}
	return icfg, nil
}

func (c *controller) modelConfig() instancecfg.ModelConfig {
	return instancecfg.ModelConfig{
		Settings:       c.settings.model,
		Type:           c.result.Cloud.Type,
		UUID:           c.result.ControllerModelUUID,
		ControllerUUID: c.result.ControllerUUID,
		AgentVersion:   version.Current(),
		AdminSecret:    c.result.AdminPassword,
		APIPort:        c.settings.apiPort,
		StatePort:      c.settings.statePort,
	}
}

// finish makes the keys of the controller that will run on instance.
func (c *controller) finish(instance cloud.Instance) (*instancecfg.InstanceConfig, error) {
	icfg, err := c.describe()
	if err != nil {
		return nil, err
	}
	icfg.InstanceId, icfg.InstanceBase, icfg.HardwareCharacteristics = instance.ID, instance.Base, instance.Hardware
	icfg.PublicAddress, icfg.PrivateAddress = c.args.Addresses.Public, c.args.Addresses.Private
	for _, address := range instance.Addresses {
		icfg.Addresses = append(icfg.Addresses, instancecfg.Address{Value: address.Value, Scope: address.Scope})
	}
	keys, err := c.keys()
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey([]byte(keys.SystemIdentity))
	if err != nil {
		return nil, errors.Annotate(err, "cannot read the controller's SSH key")
	}
	systemKey := sshkeys.Key{Public: signer.PublicKey(), Comment: sshkeys.SystemComment}.String()
	model := c.modelConfig()
	model.CACert, model.CAPrivateKey, model.SystemKey = keys.CACert, keys.CAPrivateKey, systemKey
	if err := instancecfg.FinishInstanceConfig(icfg, model); err != nil {
		return nil, errors.Trace(err)
	}
	icfg.StateServingInfo.SystemIdentity = keys.SystemIdentity
	c.result.CACert, c.result.APIAddresses = model.CACert, icfg.APIInfo.Addrs
	return icfg, nil
}

// configure returns the files of a controller that shares its host.
func (c *controller) configure(instance cloud.Instance) (agent.Config, map[string][]byte, error) {
	icfg, err := c.finish(instance)
	if err != nil {
		return agent.Config{}, nil, err
	}
	conf, err := icfg.AgentConfig(names.NewMachineTag(icfg.MachineId), version.Current())
	if err != nil {
		return agent.Config{}, nil, errors.Trace(err)
	}
	// It does not listen on localhost, and another controller may.
	conf.APIAddresses = c.result.APIAddresses
	params, err := bootstrapparams.Render(icfg)
	files := map[string][]byte{bootstrapparams.File: params}
	if err == nil && c.restoring != nil {
		err = c.restoring.addFiles(files, c.args.BinDir)
	}
	return conf, files, errors.Trace(err)
}

// keys returns those of the backup, or else new ones.
func (c *controller) keys() (backup.Keys, error) {
	if c.restoring != nil {
		return c.restoring.Keys, nil
	}
	ca, err := pki.NewCA("grigri controller "+c.args.ControllerName, time.Now())
	if err != nil {
		return backup.Keys{}, errors.Trace(err)
	}
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return backup.Keys{}, errors.Annotate(err, "cannot make the controller's SSH key")
	}
	block, err := ssh.MarshalPrivateKey(key, sshkeys.SystemComment)
	if err != nil {
		return backup.Keys{}, errors.Annotate(err, "cannot encode the controller's SSH key")
	}
	return backup.Keys{CACert: ca.PEM().Cert, CAPrivateKey: ca.PEM().Key, SystemIdentity: string(pem.EncodeToMemory(block))}, nil
}

func (c *controller) ready(ctx context.Context) error {
	c.args.Progress("Waiting for the API at " + c.result.APIAddresses[0])
	return waitForAPI(ctx, c.login(), c.args.Progress)
}

func (c *controller) login() api.Info {
	user := "admin"
	if c.restoring != nil {
		user = c.restoring.params.User
	}
	return api.Info{Addrs: c.result.APIAddresses, CACert: c.result.CACert, Tag: names.NewUserTag(user), Password: c.result.AdminPassword}
}
