package machine

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/atomicfile"
	"github.com/grigri-dev/grigri/internal/sshkeys"
	"github.com/grigri-dev/grigri/worker"
)

// authKeysUpdater keeps the model's keys in the login user's authorized_keys, beside anybody else's.
func authKeysUpdater() dependency.Manifold {
	return hostManifold(func(ctx context.Context, h host, controller agentapi.HostKeeper) error {
		return controller.WatchAuthorizedKeys().Each(ctx, func(text string) error {
			keys, err := sshkeys.Parse(text)
			if err != nil {
				return errors.Annotate(err, "cannot read the model's SSH keys")
			}
			return h.editHomeFile(".ssh/authorized_keys", func(file string) string { return sshkeys.Install(file, keys) })
		})
	})
}

// hostKeyReporter tells the controller, once for each run of the agent, by which keys clients know the machine.
func hostKeyReporter() dependency.Manifold {
	return hostManifold(func(ctx context.Context, h host, controller agentapi.HostKeeper) error {
		dir := h.path("etc/ssh")
		entries, err := os.ReadDir(dir)
		if errors.Is(err, fs.ErrNotExist) {
			return dependency.ErrUninstall
		} else if err != nil {
			return errors.Annotate(err, "cannot read the host keys")
		}
		var keys []string
		for _, entry := range entries {
			if matched, _ := filepath.Match("ssh_host_*_key.pub", entry.Name()); !matched {
				continue
			}
			key, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err == nil {
				_, err = sshkeys.ParseKey(string(key))
			}
			if err != nil {
				return errors.Annotatef(err, "cannot read the host key %s", filepath.Join(dir, entry.Name()))
			}
			keys = append(keys, string(key))
		}
		if len(keys) == 0 {
			return errors.Errorf("cannot report the host keys: %s has none\nInstall openssh-server, or run \"ssh-keygen -A\".", dir)
		}
		if err := controller.SetHostKeys(ctx, keys); err != nil {
			return errors.Trace(err)
		}
		return dependency.ErrUninstall
	})
}

// identityWriter gives a controller's machine the private key that every machine accepts.
func identityWriter() dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{common.AgentName, common.APICallerName},
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			a, err := common.Agent.Get(inputs)
			if err != nil {
				return nil, err
			}
			if _, err := common.APICaller.Get(inputs); err != nil {
				return nil, err
			}
			config := a.CurrentConfig()
			if config.Serving == nil {
				return nil, dependency.Missing(common.AgentName, "not a controller")
			}
			return worker.Go(func(context.Context) error { return writeIdentity(config) }), nil
		},
	}
}

func writeIdentity(config agent.Config) error {
	path := filepath.Join(config.Paths.DataDir, "system-identity")
	return errors.Annotatef(atomicfile.Write(path, []byte(config.Serving.SystemIdentity), 0o600), "cannot write %s", path)
}
