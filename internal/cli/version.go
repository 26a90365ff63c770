package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/core/version"
)

const formatSmart = "smart"

func versionCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Show the client's version",
		Long: `Show the client's version.

In 3.6.14.N the first three numbers are the Juju level that charms and clients
may assume, and N is Grigri's own release.`,
		Example: `  grigri version
  grigri version --all --format json`,
		Args: positional(),
	}
	out := inv.addOutput(cmd, formatSmart, formatJSON, formatYAML)
	all := cmd.Flags().Bool("all", false, "Show how the client was built too")
	cmd.RunE = func(*cobra.Command, []string) error {
		current := version.CurrentBinary().String()
		if !*all {
			return out.write(current, func() string { return current + "\n" })
		}
		if *out.format == formatSmart {
			*out.format = formatYAML
		}
		return out.write(struct {
			Version   string `json:"version"`
			GitCommit string `json:"git-commit,omitempty"`
			Compiler  string `json:"compiler"`
		}{current, gitCommit(), runtime.Compiler}, nil)
	}
	return cmd
}

func gitCommit() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value
			}
		}
	}
	return ""
}
