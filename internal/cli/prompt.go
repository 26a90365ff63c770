package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
)

const maxAnswer = 4096

func noPromptFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("no-prompt", false, "Do not ask for confirmation")
}

// confirm asks for a yes.
func (inv *invocation) confirm() error {
	answer, err := inv.ask("Continue [y/N]? ")
	if answer = strings.ToLower(answer); err == nil && answer != "y" && answer != "yes" {
		return errors.New("aborted")
	}
	return err
}

// confirmName asks for the name of what is about to be destroyed.
func (inv *invocation) confirmName(kind, name string) error {
	inv.warnf("This command will destroy the %q %s and everything in it.", name, kind)
	answer, err := inv.ask(fmt.Sprintf("To continue, enter the name of the %s to be destroyed: ", kind))
	if err == nil && answer != name {
		return errors.Errorf("aborted: %q is not the %s's name", answer, kind)
	}
	return err
}

func (inv *invocation) ask(prompt string) (string, error) {
	line, err := inv.readLine(prompt)
	if errors.Is(err, io.EOF) {
		return "", errors.New("aborted: there was no answer\nPass --no-prompt to go ahead without one.")
	}
	return strings.TrimSpace(line), err
}

// readLine takes no more of stdin than one line, since the rest may answer the
// next question. It fails with io.EOF only if there is nothing at all.
func (inv *invocation) readLine(prompt string) (string, error) {
	inv.progress.Done()
	fmt.Fprint(inv.Stderr, prompt)
	var line []byte
	for next := make([]byte, 1); len(line) < maxAnswer; line = append(line, next[0]) {
		_, err := io.ReadFull(inv.Stdin, next)
		if err != nil && prompt != "" {
			fmt.Fprintln(inv.Stderr)
		}
		if err != nil && (len(line) == 0 || !errors.Is(err, io.EOF)) {
			return "", err
		}
		if err != nil || next[0] == '\n' {
			break
		}
	}
	// PowerShell begins a pipe with a byte-order mark.
	return strings.TrimSuffix(strings.TrimPrefix(string(line), "\ufeff"), "\r"), nil
}

// interruptibleReader gives up when ctx ends. The read itself cannot be
// cancelled, and is left to end with the process.
type interruptibleReader struct {
	ctx  context.Context
	from io.Reader
}

func (r interruptibleReader) Read(p []byte) (int, error) {
	var n int
	buffer, done := make([]byte, len(p)), make(chan error, 1)
	go func() {
		var err error
		n, err = r.from.Read(buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(p, buffer[:n]), err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}
