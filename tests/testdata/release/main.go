// Command release is the jujud of a release that has an upgrade step and a
// migration, and fails as the file "fault" in its data directory says.
package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agents/machine"
	"github.com/grigri-dev/grigri/internal/jujud"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/store"
)

func main() {
	var fault string
	if i := slices.Index(os.Args, "--data-dir"); i > 0 && os.Args[1] == "machine" {
		text, _ := os.ReadFile(filepath.Join(os.Args[i+1], "fault"))
		fault = strings.TrimSpace(string(text))
	}
	if fault == "crash" {
		panic("bad release")
	}
	furniture := func(conf agent.Config) []string { return []string{filepath.Join(conf.Paths.DataDir, "furniture")} }
	release := jujud.Release{
		Steps: []machine.UpgradeStep{{
			Version: version.Current(), Description: "move the furniture", Files: furniture,
			Run: func(ctx context.Context, a agent.Agent) error {
				err := os.WriteFile(furniture(a.CurrentConfig())[0], []byte("moved"), 0o600)
				switch fault {
				case "step":
					return errors.New("too heavy")
				case "hang":
					<-ctx.Done()
				}
				return err
			},
		}},
		Migrations: []store.Migration{{
			Description: "rename the users",
			Run: func(tx *store.Tx) error {
				for _, user := range store.List[state.User](tx, "users/") {
					user.Value.DisplayName += " the second"
					tx.Put(user.Key, user.Value)
				}
				if store.Paused(tx) && fault == "migration" {
					os.Exit(7)
				}
				return nil
			},
		}},
	}
	os.Exit(release.Main(os.Args[1:], os.Stdout, os.Stderr))
}
