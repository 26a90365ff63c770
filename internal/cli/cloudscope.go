package cli

import (
	"context"
	"io/fs"
	"maps"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/clouddef"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

// cloudScope is --client and --controller, which say where clouds and credentials are kept.
type cloudScope struct {
	inv        *invocation
	client     *bool
	controller *string
}

func (inv *invocation) addCloudScope(cmd *cobra.Command) cloudScope {
	return cloudScope{inv: inv, client: cmd.Flags().Bool("client", false, "Act on this client's files"), controller: controllerFlag(cmd)}
}

// onClient is also true with neither flag, where Juju would ask.
func (s cloudScope) onClient() bool { return *s.client || *s.controller == "" }

// change makes a change in each place that was chosen. The controller goes
// first, since it is the likelier to refuse.
func (s cloudScope) change(ctx context.Context, done string, onController func(controllerSession) error, onClient func() error) error {
	if *s.controller != "" {
		if err := s.inv.withController(ctx, *s.controller, onController); err != nil {
			return err
		}
		s.inv.infof("%s on controller %s.", done, *s.controller)
	}
	if s.onClient() {
		if err := onClient(); err != nil {
			return err
		}
		s.inv.infof("%s on this client.", done)
	}
	return nil
}

// read reads each place that was chosen. With neither flag those are the client
// and the current controller, whose silence is then only a warning.
func (s cloudScope) read(ctx context.Context, onController func(controllerSession) error, onClient func(clientstore.Store) error) error {
	store, err := clientstore.Locate(s.inv.Getenv)
	if err == nil && s.onClient() {
		err = onClient(store)
	}
	switch {
	case err != nil:
		return err
	case *s.controller != "":
		return s.inv.withController(ctx, *s.controller, onController)
	case *s.client:
		return nil
	}
	if current, err := s.inv.controller(ctx, ""); err == nil {
		if err := s.inv.withController(ctx, current.Name, onController); err != nil {
			s.inv.warnf("showing only what this client has: %v", err)
		}
	}
	return ctx.Err()
}

func (s controllerSession) clouds(ctx context.Context) (map[string]params.Cloud, error) {
	result, err := ask[params.CloudsResult](ctx, s.Conn, cloudAPI, "Clouds", nil)
	byName := map[string]params.Cloud{}
	for tag, definition := range result.Clouds {
		byName[strings.TrimPrefix(tag, "cloud-")] = definition
	}
	return byName, err
}

// clientClouds returns the built-in clouds with those that were added.
func clientClouds(store clientstore.Store) (map[string]params.Cloud, error) {
	clouds, err := store.Clouds()
	if err == nil {
		maps.Copy(clouds, clouddef.BuiltIn())
	}
	return clouds, err
}

// readCloudEntry returns one cloud's entry in a file of "clouds" or of "credentials".
func (inv *invocation) readCloudEntry(path, section, name string) (yamlin.Node, error) {
	var file yamlin.Node
	var err error
	if path == "-" {
		file, err = yamlin.Read("standard input", inv.Stdin)
	} else if file, err = yamlin.ReadFile(inv.expandHome(path)); errors.Is(err, fs.ErrNotExist) {
		err = errors.Errorf("there is no file %q", path)
	}
	if err != nil {
		return file, err
	}
	entries, err := clouddef.Section(file, section)
	if err != nil {
		return file, err
	}
	var found []string
	for _, entry := range entries {
		if entry.Key == name {
			return entry.Value, nil
		}
		found = append(found, entry.Key)
	}
	if len(found) > 0 {
		return file, errors.Errorf("%s has nothing for cloud %q, only for %s", path, name, strings.Join(found, ", "))
	}
	return file, errors.Errorf("%s has no %s\nBegin it with a line that reads \"%[2]s:\", and put \"%s:\" under that.", path, section, name)
}
