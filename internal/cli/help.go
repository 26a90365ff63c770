package cli

import (
	"slices"

	"github.com/spf13/cobra"
)

// addHelp adds cobra's own commands, with examples like all the others.
func addHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  grigri help deploy"
			cmd.Run, cmd.RunE = nil, showHelp
		case "completion":
			cmd.Example = "  grigri completion bash"
			for _, shell := range cmd.Commands() {
				shell.Example = "  grigri completion " + shell.Name()
			}
		}
	}
}

func showHelp(help *cobra.Command, topic []string) error {
	if slices.Equal(topic, []string{"commands"}) {
		topic = nil
	}
	cmd, _, err := help.Root().Find(topic)
	if err != nil {
		return usageError(err)
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	return cmd.Help()
}
