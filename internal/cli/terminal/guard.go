package terminal

import (
	"io"
	"strings"
)

// Guard is a writer that spells out control characters, so that a command which
// forgets to do so still cannot let a charm drive the terminal.
type Guard struct {
	// Raw is for what must arrive exactly, such as an ssh session.
	Raw io.Writer
	// Colour lets the codes of Colour.Paint through, and no others.
	Colour bool
}

func (g *Guard) Write(p []byte) (int, error) {
	var out strings.Builder
	rest := string(p)
	for g.Colour {
		code := colourCode.FindStringIndex(rest)
		if code == nil {
			break
		}
		out.WriteString(Text(rest[:code[0]]) + rest[code[0]:code[1]])
		rest = rest[code[1]:]
	}
	if _, err := io.WriteString(g.Raw, out.String()+Text(rest)); err != nil {
		return 0, err
	}
	return len(p), nil
}
