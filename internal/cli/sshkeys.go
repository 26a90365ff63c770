package cli

import (
	"context"
	stderrors "errors"
	"fmt"
	"os"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/sshkeys"
)

func addSSHKeyCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-ssh-key KEY|FILE...",
		Short: "Let SSH keys log in to the model's machines",
		Example: `  grigri add-ssh-key "ssh-ed25519 AAAAC3... me@laptop"
  grigri add-ssh-key ~/.ssh/id_ed25519.pub`,
		Args: positional("ssh key+"),
	}
	// A private key begins with dashes, and an error about flags would repeat it.
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if strings.Contains(err.Error(), "BEGIN ") {
			_, err = sshkeys.Parse(err.Error())
			return errors.Annotate(err, "cannot add the key")
		}
		return err
	})
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		var keys []sshkeys.Key
		for i, arg := range args {
			found, err := inv.readSSHKeys(arg, i+1)
			if err != nil {
				return nil, err
			}
			keys = sshkeys.Union(keys, found...)
		}
		return inv.addSSHKeys(keys), nil
	})
}

// readSSHKeys returns the keys in an argument, or in the file that it names.
func (inv *invocation) readSSHKeys(arg string, position int) ([]sshkeys.Key, error) {
	source, text := fmt.Sprintf("argument %d", position), arg
	path := inv.expandHome(arg)
	if _, err := os.Stat(path); err == nil || strings.HasSuffix(arg, ".pub") && !strings.Contains(arg, " AAAA") {
		if text, err = readValueFile(path); err != nil {
			return nil, errors.Annotate(err, "cannot read the keys")
		}
		source = path
	}
	keys, err := sshkeys.Parse(text)
	if err == nil && len(keys) == 0 {
		err = errors.New("there are none")
	}
	return keys, errors.Annotatef(err, "cannot add the keys in %s", source)
}

func (inv *invocation) addSSHKeys(keys []sshkeys.Key) modelAction {
	return func(ctx context.Context, model modelConn) error {
		results, err := model.AddSSHKeys(ctx, strings.Split(sshkeys.Format(keys), "\n")...)
		if err != nil {
			return err
		}
		return inv.tolerate(errors.AlreadyExists, results)
	}
}

// tolerate only warns of the failures of one kind, which leave the model as it was asked to be.
func (inv *invocation) tolerate(kind error, results []params.ErrorResult) error {
	var failed []error
	for _, result := range results {
		switch {
		case result.Error == nil:
		case errors.Is(result.Error, kind):
			inv.warnf("%v", result.Error)
		default:
			failed = append(failed, result.Error)
		}
	}
	return stderrors.Join(failed...)
}

func removeSSHKeyCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-ssh-key FINGERPRINT|COMMENT|KEY...",
		Short: "Stop SSH keys from logging in to the model's machines",
		Example: `  grigri remove-ssh-key me@laptop
  grigri remove-ssh-key 45:7f:33:2c:10:4e:6c:14:e3:a1:a4:c8:b2:e1:34:b4`,
		Args: positional("ssh key id+"),
	}
	return inv.onModel(cmd, func(ids []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			results, err := model.RemoveSSHKeys(ctx, ids...)
			if err != nil {
				return err
			}
			return inv.tolerate(errors.NotFound, results)
		}, nil
	})
}

func sshKeysCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ssh-keys",
		Short:   "List the SSH keys that were added to the model",
		Example: `  grigri ssh-keys --full`,
		Args:    positional(),
	}
	full := cmd.Flags().Bool("full", false, "Show whole keys, not fingerprints")
	return inv.onModel(cmd, func([]string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			keys, err := model.SSHKeys(ctx, *full)
			if err != nil {
				return err
			}
			if len(keys) == 0 {
				inv.infof("No keys to display.")
				return nil
			}
			return inv.print(terminal.Text("Keys used in model: "+model.ref.name+"\n"+strings.Join(keys, "\n")) + "\n")
		}, nil
	})
}
