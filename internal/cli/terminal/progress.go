package terminal

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/juju/clock"
)

const (
	// firstFrame spares quick steps a flicker.
	firstFrame = 300 * time.Millisecond
	nextFrame  = 100 * time.Millisecond
	// A log has no spinner, so it gets a line once a step is slow, and then now and again.
	firstReminder = 2 * time.Second
	nextReminder  = 30 * time.Second

	spinner   = `|/-\`
	eraseLine = "\r\x1b[K"
)

// Progress tells the user what a command is doing. On a terminal the current
// activity is one line, redrawn in place; elsewhere it is plain lines.
// It is safe for concurrent use.
type Progress struct {
	out   io.Writer
	clock clock.Clock
	// width is zero if the line cannot be redrawn.
	width int

	mu       sync.Mutex
	activity *activity
	drawn    bool
}

type activity struct {
	text  string
	since time.Time
	timer clock.Timer
	ticks int
}

// NewProgress writes to out, which is a terminal of that many columns unless width is zero.
func NewProgress(out io.Writer, width int, clock clock.Clock) *Progress {
	return &Progress{out: out, width: width, clock: clock}
}

// Printf writes a line that stays.
func (p *Progress) Printf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	fmt.Fprintln(p.out, Text(fmt.Sprintf(format, args...)))
}

// Doing names the current activity, which is shown if it takes a while.
// Naming the same one again does not restart its clock.
func (p *Progress) Doing(format string, args ...any) {
	text := Line(fmt.Sprintf(format, args...))
	p.mu.Lock()
	defer p.mu.Unlock()
	if a := p.activity; a != nil {
		if a.text == text {
			return
		}
		// The timer runs on, or a wait whose details keep changing would never be shown.
		a.text, a.since = text, p.clock.Now()
		if p.width == 0 && a.ticks > 0 {
			a.ticks = 0
			a.timer.Reset(firstReminder)
		}
		return
	}
	p.begin(text, firstReminder)
}

// Step starts an activity that gets a line at once, however quick it is.
func (p *Progress) Step(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end()
	fmt.Fprintln(p.out, Line(text))
	p.begin(Line(text), nextReminder)
}

func (p *Progress) begin(text string, delay time.Duration) {
	if p.width > 0 {
		delay = firstFrame
	}
	a := &activity{text: text, since: p.clock.Now()}
	a.timer = p.clock.AfterFunc(delay, func() { p.tick(a) })
	p.activity = a
}

// Done ends the current activity, if there is one.
func (p *Progress) Done() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end()
}

func (p *Progress) end() {
	if p.activity != nil {
		p.activity.timer.Stop()
		p.activity = nil
	}
	p.erase()
}

func (p *Progress) tick(a *activity) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.activity != a {
		return
	}
	elapsed := ""
	if age := p.clock.Now().Sub(a.since).Truncate(time.Second); age > 0 {
		elapsed = " (" + age.String() + ")"
	}
	a.ticks++
	if p.width == 0 {
		fmt.Fprintln(p.out, a.text+elapsed)
		a.timer.Reset(nextReminder)
		return
	}
	// A line that wraps could not be erased.
	text := Cut(a.text, p.width-len(elapsed)-3)
	fmt.Fprintf(p.out, "%s%c %s%s", eraseLine, spinner[a.ticks%len(spinner)], text, elapsed)
	p.drawn = true
	a.timer.Reset(nextFrame)
}

func (p *Progress) erase() {
	if p.drawn {
		fmt.Fprint(p.out, eraseLine)
		p.drawn = false
	}
}
