// Package sshkeys reads and writes SSH public keys in the form of authorized_keys.
//
// It is the one reader of the keys that people supply, and it owns the mark by
// which a machine tells its model's keys from those that were added by hand.
// No error repeats its input, which could be a private key.
package sshkeys

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"
)

const (
	// ClientComment is the comment of a client's own key.
	ClientComment = "juju-client-key"
	// SystemComment is the comment of the controller's key.
	SystemComment = "juju-system-key"

	// mark begins the comment of each of a model's keys on a machine.
	mark = "Juju:"
)

// keyData matches the base64 of any public key.
var keyData = regexp.MustCompile(`\sAAAA[A-Za-z0-9+/]{60}`)

// Key is one line of authorized_keys.
type Key struct {
	Public ssh.PublicKey
	// Options are restrictions such as from="10.0.0.0/8".
	Options []string
	Comment string
}

// String returns the key's line, without a line break.
func (k Key) String() string {
	public := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(k.Public)))
	return strings.TrimSpace(strings.Join(k.Options, ",") + " " + public + " " + k.Comment)
}

// Summary returns the key's MD5 fingerprint and its comment, as Juju lists them.
func (k Key) Summary() string {
	fingerprint := ssh.FingerprintLegacyMD5(k.Public)
	if k.Comment == "" {
		return fingerprint
	}
	return fingerprint + " (" + k.Comment + ")"
}

// Internal reports whether the key is a client's or the controller's own.
func (k Key) Internal() bool { return k.Comment == ClientComment || k.Comment == SystemComment }

// Same reports whether both lines hold one key, whatever their options and comments.
func (k Key) Same(other Key) bool { return bytes.Equal(k.Public.Marshal(), other.Public.Marshal()) }

// Matches reports whether id is the key's fingerprint, its comment, or the key itself.
func (k Key) Matches(id string) bool {
	id = strings.TrimSpace(id)
	if other, err := ParseKey(id); err == nil {
		return k.Same(other)
	}
	return id != "" && id == k.Comment || id == ssh.FingerprintSHA256(k.Public) ||
		strings.TrimPrefix(strings.ToLower(id), "md5:") == ssh.FingerprintLegacyMD5(k.Public)
}

// Parse reads a key from each line that is neither blank nor a comment.
// Errors satisfy errors.NotValid.
func Parse(text string) ([]Key, error) {
	var keys []Key
	// Editors add byte-order marks, and web pages turn spaces into no-break ones.
	plain := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u00a0", " ")
	lines := strings.Split(plain.Replace(text), "\n")
	for i, line := range lines {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		key, err := parseLine(line)
		if err != nil {
			subject := "this"
			if len(lines) > 1 {
				subject = fmt.Sprintf("line %d", i+1)
			}
			return nil, errors.NewNotValid(nil, subject+" "+err.Error())
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// ParseKey is Parse for a text that must hold exactly one key.
func ParseKey(text string) (Key, error) {
	keys, err := Parse(text)
	if err != nil {
		return Key{}, err
	}
	if len(keys) != 1 {
		return Key{}, errors.NewNotValid(nil, fmt.Sprintf("want one SSH public key, got %d", len(keys)))
	}
	return keys[0], nil
}

func parseLine(line string) (Key, error) {
	public, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
	switch {
	case err != nil:
		return Key{}, errors.New(diagnose(line))
	case strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }):
		return Key{}, errors.New("has a control character in it")
	case slices.ContainsFunc(options, func(option string) bool { return !isOption(option) }):
		return Key{}, errors.New("has something before the key that is no option of authorized_keys")
	case keyData.MatchString(comment):
		return Key{}, errors.New("has more than one key\nPut each on a line of its own.")
	}
	return Key{Public: public, Options: options, Comment: comment}, nil
}

// isOption keeps out a line that sshd would pass over in silence, such as one of known_hosts.
func isOption(option string) bool {
	const known = `agent-forwarding cert-authority command environment expiry-time from permitlisten permitopen
		port-forwarding principals pty restrict touch-required tunnel user-rc verify-required x11-forwarding`
	name, _, _ := strings.Cut(strings.ToLower(option), "=")
	return slices.Contains(strings.Fields(known), strings.TrimPrefix(name, "no-"))
}

func diagnose(line string) string {
	switch {
	case strings.Contains(line, "PRIVATE KEY") || strings.HasPrefix(line, "PuTTY-User-Key-File"):
		return "is part of a private key\nGive the public key, which is usually in a file that ends in .pub."
	case strings.Contains(line, "BEGIN SSH2 PUBLIC KEY"):
		return "begins a key in another format\nConvert it with \"ssh-keygen -i -f FILE\"."
	}
	return "is not an SSH public key\nA key is one whole line, such as \"ssh-ed25519 AAAAC3... me@laptop\"."
}

// Format returns a line for each key, with no break after the last.
func Format(keys []Key) string {
	lines := make([]string, len(keys))
	for i, key := range keys {
		lines[i] = key.String()
	}
	return strings.Join(lines, "\n")
}

// Union returns keys, and then those of more that it lacks.
func Union(keys []Key, more ...Key) []Key {
	all := slices.Clone(keys)
	for _, key := range more {
		if !slices.ContainsFunc(all, key.Same) {
			all = append(all, key)
		}
	}
	return all
}

// Install returns the content of an authorized_keys file whose marked lines are
// exactly keys. Every other line stays as it is, and comes first.
func Install(file string, keys []Key) string {
	var content strings.Builder
	for line := range strings.Lines(file) {
		_, comment, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil || !strings.HasPrefix(comment, mark) {
			content.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	for _, key := range keys {
		key.Comment = mark + strings.TrimPrefix(key.Comment, mark)
		content.WriteString(key.String() + "\n")
	}
	return content.String()
}
