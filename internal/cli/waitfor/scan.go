package waitfor

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

type tokenKind int

const (
	endToken tokenKind = iota
	nameToken
	numberToken
	textToken
	symbolToken
)

type token struct {
	kind tokenKind
	text string
	// offset is in bytes, from the start of the query.
	offset int
}

func (t token) String() string {
	if t.kind == endToken {
		return "the end of the query"
	}
	return "`" + t.text + "`"
}

// tokenPattern has a group for each tokenKind but the first.
var tokenPattern = regexp.MustCompile(`(?s)^(?:([A-Za-z_][\w-]*)|(-?\d+(?:\.\d+)?)|("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|(==|!=|<=|>=|=>|&&|\|\||[<>!()\[\].,;]))`)

// escaped matches what a backslash protects in a string. Before anything else it stands for itself.
var escaped = regexp.MustCompile(`\\(["'\\])`)

func scan(query string) ([]token, error) {
	var tokens []token
	for rest := query; ; {
		rest = strings.TrimLeft(rest, " \t\r\n")
		next := token{offset: len(query) - len(rest)}
		if rest == "" {
			return append(tokens, next), nil
		}
		for kind, text := range tokenPattern.FindStringSubmatch(rest) {
			if text != "" {
				next.kind, next.text = tokenKind(kind), text
			}
		}
		if next.text == "" {
			return nil, mistake(query, next, "%s", unreadable(rest))
		}
		tokens, rest = append(tokens, next), rest[len(next.text):]
	}
}

func unreadable(rest string) string {
	switch r, _ := utf8.DecodeRuneInString(rest); r {
	case '"', '\'':
		return "the string has no closing quote"
	case '=', '&', '|':
		return fmt.Sprintf("want %c%[1]c in place of %[1]c", r)
	case '“', '”', '‘', '’':
		return `want a straight quote, ", in place of a curly one`
	default:
		return fmt.Sprintf("%q has no meaning here", r)
	}
}

// mistake points at a token.
func mistake(query string, at token, format string, args ...any) error {
	indent := strings.Repeat(" ", utf8.RuneCountInString(terminal.Line(query[:at.offset])))
	return errors.Errorf("cannot use the query: %s\n  %s\n  %s^", fmt.Sprintf(format, args...), terminal.Line(query), indent)
}
