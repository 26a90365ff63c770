package sshclient

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/juju/errors"
)

const (
	passwordAttempts = 3
	// maxOutput is how much is kept of the end of what a command prints.
	maxOutput = 64 << 10
	// errorLines is how much of that an error quotes.
	errorLines = 10
)

// becomeRoot finds out how sudo is to be run.
func (c *Client) becomeRoot(ctx context.Context) error {
	c.sudo = "sudo -n "
	err := c.exec(ctx, "true", strings.NewReader(""), nil, nil)
	if terminal := terminalOf(ctx); terminal != nil && err != nil && strings.Contains(err.Error(), "is required") {
		// With -k sudo reads the password every time, so it never reaches a command's input.
		c.sudo = "sudo -k -S -p '' "
		for attempt := 0; attempt < passwordAttempts && err != nil; attempt++ {
			password, askErr := terminal.Password(ctx, fmt.Sprintf("[sudo] password for %s: ", c.target))
			if askErr != nil {
				return askErr
			}
			c.sudoInput = password + "\n"
			err = c.exec(ctx, "true", strings.NewReader(""), nil, nil)
		}
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	return errors.Errorf("cannot become root: %v\n"+
		"Log in as root, or as a user who may use sudo. A password for sudo can be given only at a terminal.", err)
}

// Run runs a shell script as root and returns what it printed. If take is set,
// it is offered each line of stderr as it comes. The error of a script that
// fails is the last of the lines that were not taken.
func (c *Client) Run(ctx context.Context, script string, take func(line string) bool) (string, error) {
	var stdout tail
	// In braces, a script runs only if all of it arrives, and cannot read itself.
	// It is no argument, where any user of the host could see its secrets.
	err := c.exec(ctx, "env LC_ALL=C sh", strings.NewReader("{\n"+script+"\n} </dev/null\n"), &stdout, take)
	return string(stdout), err
}

// Push writes a file that only root can read, whole or not at all.
func (c *Client) Push(ctx context.Context, file string, size int64, content io.Reader) error {
	const script = `set -e; umask 077; cat >"$1.part"; ` +
		`if [ "$(wc -c <"$1.part")" -eq "$2" ]; then mv "$1.part" "$1"; else rm "$1.part"; echo it was cut short >&2; exit 1; fi`
	command := fmt.Sprintf("sh -c %s sh %s %d", Quote(script), Quote(file), size)
	return errors.Annotatef(c.exec(ctx, command, content, nil, nil), "cannot write %s", file)
}

// Quote makes text one word of a shell script.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func (c *Client) exec(ctx context.Context, command string, stdin io.Reader, stdout io.Writer, take func(string) bool) error {
	// If the shared connection is gone, fail rather than make another in silence.
	cmd := c.command(ctx, []string{"-oControlMaster=no", "-oProxyCommand=sh -c 'echo the connection was lost >&2'"}, c.sudo+command)
	stderr := sieve{take: func(line string) bool {
		// Many new hosts cannot resolve their own names, and sudo works all the same.
		return strings.HasPrefix(line, "sudo: unable to resolve host") || take != nil && take(line)
	}}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = io.MultiReader(strings.NewReader(c.sudoInput), stdin), stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stderr.rest.explain(ctx, err)
	}
	return nil
}

// sieve keeps the lines that take does not want.
type sieve struct {
	take func(line string) bool
	rest tail
}

func (s *sieve) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		_, _ = s.rest.Write(piece)
		if text, whole := bytes.CutSuffix(s.rest, []byte("\n")); whole {
			if start := bytes.LastIndexByte(text, '\n') + 1; s.take(string(text[start:])) {
				s.rest = s.rest[:start]
			}
		}
	}
	return len(p), nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-maxOutput, 0):]
	return len(p), nil
}

// explain returns the best account of a command's failure, given its stderr.
func (t *tail) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	said := strings.ReplaceAll(string(bytes.TrimSpace(*t)), "\r", "")
	if said == "" {
		return err
	}
	lines := strings.Split(said, "\n")
	return errors.New(strings.Join(lines[max(len(lines)-errorLines, 0):], "\n"))
}
