package runner

import (
	"fmt"
	"strings"
	"sync"
)

const (
	tailLines = 10
	// tailWidth is in characters.
	tailWidth = 300
)

// Tail keeps the last lines that a hook complained with. It is safe for
// concurrent use, and a nil Tail keeps nothing.
type Tail struct {
	mu    sync.Mutex
	lines []string
}

// Add adds the lines of text that are not blank.
func (t *Tail) Add(text string) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, " \t\r\n"); line != "" {
			t.lines = append(t.lines, strings.ToValidUTF8(fmt.Sprintf("%.*s", tailWidth, line), "\uFFFD"))
			t.lines = t.lines[max(len(t.lines)-tailLines, 0):]
		}
	}
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(t.lines, "\n")
}
