package common

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/internal/redirect"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker/apicaller"
)

// connectRedirected is ScaryConnect for an agent that may have been left word of where its controller has gone.
func connectRedirected(ctx context.Context, a agent.Agent, open apicaller.OpenFunc, logger apicaller.Logger) (*api.Conn, error) {
	if config := a.CurrentConfig(); config.Tag.Kind() == names.MachineTagKind {
		path := redirect.Path(config.Paths.DataDir)
		if added, err := followRedirect(a, path); err != nil {
			logger.Infof("cannot use %s: %v", path, err)
		} else if len(added) > 0 {
			logger.Infof("also looking for the controller at %s", strings.Join(added, ", "))
		}
	}
	return apicaller.ScaryConnect(ctx, a, open, logger)
}

// followRedirect keeps the agent's other addresses, so that a slip cannot strand it.
func followRedirect(a agent.Agent, path string) ([]string, error) {
	text, err := os.ReadFile(path)
	added := strings.Fields(string(text))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil || len(added) == 0 {
		// An empty file may be one that is being written.
		return nil, err
	}
	err = a.ChangeConfig(func(config *agent.Config) error {
		others := slices.DeleteFunc(config.APIAddresses, func(address string) bool { return slices.Contains(added, address) })
		config.APIAddresses = slices.Concat(added, others)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return added, os.Remove(path)
}
