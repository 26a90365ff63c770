package sshclient

import "context"

// Terminal is an operator who can answer questions.
type Terminal interface {
	// Yield stops writing to the terminal, so that ssh can ask there.
	Yield()
	// Password asks for a secret without showing it.
	Password(ctx context.Context, prompt string) (string, error)
}

type terminalKey struct{}

// WithTerminal lets Dial ask the operator to confirm a host key or to give a
// password. Without one, what would need an answer fails at once. It travels in
// the context because it passes through providers that know nothing of SSH.
func WithTerminal(ctx context.Context, terminal Terminal) context.Context {
	return context.WithValue(ctx, terminalKey{}, terminal)
}

func terminalOf(ctx context.Context) Terminal {
	terminal, _ := ctx.Value(terminalKey{}).(Terminal)
	return terminal
}
