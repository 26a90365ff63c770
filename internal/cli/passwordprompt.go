package cli

import (
	"context"
	"io"
	"os"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/grigri-dev/grigri/internal/password"
)

func passwordOnStdinFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("no-prompt", false, "Ask nothing, and read the password from one line of stdin")
}

// askPassword reads a line, which a terminal does not show. Spaces are part of a password.
func (inv *invocation) askPassword(ctx context.Context, prompt string, noPrompt bool) (string, error) {
	if stdin, ok := inv.Stdin.(interruptibleReader); ok {
		if file, ok := stdin.from.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			return keyboard{inv, file}.Password(ctx, prompt)
		}
	}
	if noPrompt {
		prompt = ""
	}
	line, err := inv.readLine(prompt)
	if errors.Is(err, io.EOF) {
		return "", errors.New("cannot read a password: stdin has ended\nFrom a script, pass --no-prompt and send the password as one line.")
	}
	if err == nil && prompt != "" {
		_, _ = io.WriteString(inv.Stderr, "\n")
	}
	return line, err
}

// askNewPassword asks twice, unless noPrompt is set.
func (inv *invocation) askNewPassword(ctx context.Context, prompt, again string, noPrompt bool) (string, error) {
	chosen, err := inv.askPassword(ctx, prompt, noPrompt)
	if err == nil {
		err = password.CheckUser(chosen)
	}
	if err != nil || noPrompt {
		return chosen, err
	}
	confirmed, err := inv.askPassword(ctx, again, false)
	if err == nil && confirmed != chosen {
		return "", errors.New("passwords do not match")
	}
	return chosen, err
}
