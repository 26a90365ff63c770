// Package terminal writes for people: tables, progress, and text made harmless.
//
// Charms choose much of what the client prints. Nothing that passes through
// this package can move the cursor, change colours or reorder a line.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/width"
)

// Width returns the columns of the terminal that w writes to, and whether it is one.
func Width(w io.Writer) (int, bool) {
	if guard, ok := w.(*Guard); ok {
		w = guard.Raw
	}
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0, false
	}
	if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
		return columns, true
	}
	return 80, true
}

// Is reports whether w writes to a terminal.
func Is(w io.Writer) bool {
	_, ok := Width(w)
	return ok
}

// Unsafe reports whether a terminal would obey r rather than show it.
func Unsafe(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// isPlain reports whether s is only lines of printable ASCII. It is quick, for output that may be megabytes.
func isPlain(s string) bool {
	for i := range len(s) {
		if (s[i] < ' ' || s[i] > '~') && s[i] != '\n' {
			return false
		}
	}
	return true
}

// Text spells out control characters, as in \x1b. It keeps lines and tabs.
func Text(s string) string {
	if isPlain(s) || utf8.ValidString(s) && !strings.ContainsFunc(s, Unsafe) {
		return s
	}
	var out strings.Builder
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		switch {
		case !Unsafe(r):
			out.WriteRune(r)
		case r <= 0xff:
			fmt.Fprintf(&out, `\x%02x`, r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// Line is Text on one line.
func Line(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		return r
	}, Text(s))
}

// Cut shortens s to at most limit columns, the last three of them dots.
func Cut(s string, limit int) string {
	if columns(s) <= limit {
		return s
	}
	used := 0
	for i, r := range s {
		if used += runeColumns(r); used > limit-3 {
			return s[:i] + "..."
		}
	}
	return s
}

func columns(s string) int {
	total := 0
	for _, r := range s {
		total += runeColumns(r)
	}
	return total
}

func runeColumns(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}
