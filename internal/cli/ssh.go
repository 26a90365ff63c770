package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
)

func sshCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ssh [USER@]MACHINE|UNIT [SSH-OPTION...] [COMMAND...]",
		Short: "Log in to a machine, or run a command there",
		Long: `Log in to a machine, or run a command there, with the OpenSSH client.

The user is ubuntu unless another is named. The machine must show a host key
that its agent reported. Whatever follows the target goes to ssh, and the exit
status is that of the command, or 255 if ssh fails.`,
		Example: `  grigri ssh 0
  grigri ssh web/leader sudo journalctl -n 20
  grigri ssh web/0 -J gateway.example -L 8080:localhost:80`,
		Args: positional("target", "argument*"),
	}
	cmd.Flags().SetInterspersed(false)
	unchecked := addSSHFlags(cmd)
	pty := cmd.Flags().Bool("pty", false, "Have a terminal on the machine, or with =false none (default: only for a login)")
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		target, ok := parseSSHTarget(args[0])
		if !ok {
			return nil, errNoSSHTarget(args[0])
		}
		var options []string
		if *pty {
			options = []string{"-tt"}
		} else if cmd.Flags().Changed("pty") {
			options = []string{"-T"}
		}
		return func(ctx context.Context, model modelConn) error {
			session := sshSession{inv: inv, model: model, unchecked: *unchecked}
			address, err := session.locate(ctx, target)
			if err != nil {
				return err
			}
			return session.run(ctx, "ssh", append(append(options, target.user+"@"+address), args[1:]...))
		}, nil
	})
}

func scpCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scp [-- SCP-OPTION...] SOURCE... DESTINATION",
		Short: "Copy files to and from machines",
		Long: `Copy files to and from machines, with OpenSSH's scp.

A remote path is [USER@]MACHINE:PATH or [USER@]UNIT:PATH. The user is ubuntu
unless another is named. Each machine must show a host key that its agent reported.`,
		Example: `  grigri scp notes.txt 0:
  grigri scp -- -r web/0:/var/log/nginx .`,
	}
	unchecked := addSSHFlags(cmd)
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		options, paths, err := splitSCPArgs(args)
		if err != nil {
			return nil, err
		}
		remotes, err := remotePaths(paths)
		if err != nil {
			return nil, err
		}
		if len(remotes) > 1 {
			// Machines have no keys for each other.
			options = append(options, "-3")
		}
		return func(ctx context.Context, model modelConn) error {
			session := sshSession{inv: inv, model: model, unchecked: *unchecked}
			for i, target := range remotes {
				address, err := session.locate(ctx, target)
				if err != nil {
					return err
				}
				if strings.Contains(address, ":") {
					address = "[" + address + "]"
				}
				_, path, _ := strings.Cut(paths[i], ":")
				paths[i] = target.user + "@" + address + ":" + path
			}
			return session.run(ctx, "scp", append(append(options, "--"), paths...))
		}, nil
	})
}

func addSSHFlags(cmd *cobra.Command) (unchecked *bool) {
	refuseFlags(cmd, "it is for Kubernetes models", "container", "remote")
	refuseFlags(cmd, "name a gateway with OpenSSH's own -J", "proxy")
	return cmd.Flags().Bool("no-host-key-checks", false, "Accept any host key, and so any impostor")
}

// splitSCPArgs takes options from anywhere among the paths, as Juju does.
func splitSCPArgs(args []string) (options, paths []string, _ error) {
	const takeValue = "cDFiJloPSX"
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			paths, i = append(paths, args[i+1:]...), len(args)
		case len(arg) < 2 || arg[0] != '-':
			paths = append(paths, arg)
		case strings.IndexAny(arg, takeValue) != len(arg)-1:
			options = append(options, arg)
		case i+1 == len(args):
			return nil, nil, usageErrorf("scp's option %s needs a value", arg)
		default:
			options, i = append(options, arg, args[i+1]), i+1
		}
	}
	if len(paths) < 2 {
		return nil, nil, usageErrorf("want a source and a destination, such as notes.txt 0:")
	}
	return options, paths, nil
}

// remotePaths returns the machine of each path that has one, by index.
func remotePaths(paths []string) (map[int]sshTarget, error) {
	remotes := map[int]sshTarget{}
	for i, path := range paths {
		host, _, found := strings.Cut(path, ":")
		if target, ok := parseSSHTarget(host); found && ok {
			remotes[i] = target
		} else if found && host != "" && !strings.Contains(host, "/") {
			// To scp, this would be some other host.
			return nil, usageErrorf("%v\nFor a local file with a colon in its name, write ./%s.", errNoSSHTarget(host), path)
		}
	}
	if len(remotes) == 0 {
		return nil, usageErrorf("every path is local: write a remote one as MACHINE:PATH or UNIT:PATH")
	}
	return remotes, nil
}
