package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/juju/errors"
	"golang.org/x/term"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/sshclient"
)

// keyboard lets ssh and sudo put their questions to the user.
type keyboard struct {
	inv  *invocation
	file *os.File
}

// withKeyboard offers the user's terminal, if stdin is one, to whatever logs in to a host.
func (inv *invocation) withKeyboard(ctx context.Context, stdin io.Reader) context.Context {
	if file, ok := stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return sshclient.WithTerminal(ctx, keyboard{inv, file})
	}
	return ctx
}

func (k keyboard) Yield() { k.inv.progress.Done() }

func (k keyboard) Password(ctx context.Context, prompt string) (string, error) {
	k.Yield()
	fd := int(k.file.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", errors.Annotate(err, "cannot ask for a password")
	}
	defer func() { _ = term.Restore(fd, before) }()
	password, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{interruptibleReader{ctx, k.file}, k.inv.stderr.Raw}, "").ReadPassword(terminal.Text(prompt))
	if errors.Is(err, io.EOF) {
		// A raw terminal passes Ctrl-C on as input.
		fmt.Fprint(k.inv.stderr.Raw, "\r\n")
		return "", context.Canceled
	}
	return password, err
}
