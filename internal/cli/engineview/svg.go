package engineview

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

const (
	margin     = 20
	lineHeight = 18
	// charWidth is at least that of any monospaced font at 13px.
	charWidth = 8
	minWidth  = 800
)

func textWidth(s string) int { return utf8.RuneCountInString(s) * charWidth }

func escapeXML(s string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(terminal.Line(s)))
	return out.String()
}

// picture is an SVG in the making.
type picture struct {
	Report
	now time.Time
	strings.Builder
}

func (p *picture) printf(format string, args ...any) { fmt.Fprintf(&p.Builder, format+"\n", args...) }

func (p *picture) text(x, y int, attributes, text string) {
	p.printf(`<text x="%d" y="%d" %s>%s</text>`, x, y, attributes, escapeXML(text))
}

// SVG returns a picture that needs no other file and runs no script. The causes
// of any trouble are written above the graph.
func (r Report) SVG(title string, now time.Time) string {
	p := &picture{Report: r, now: now}
	columns := arrange(r.graph().groups())
	widths := make([]int, len(columns))
	width, reach := 2*margin, 0
	for i, boxes := range columns {
		for _, b := range boxes {
			reach = max(reach, -b.y)
			if b.group != nil {
				for _, name := range b.members {
					widths[i] = max(widths[i], textWidth(terminal.Line(name)+"   "+r.word(name))+2*framePad+charWidth)
				}
			}
		}
		width += gapBefore(boxes) + widths[i]
	}
	width = max(width, minWidth)

	y := p.preface(title, (width-2*margin)/charWidth) + margin + reach
	p.printf(`<g transform="translate(0 %d)">`, y)
	x := margin
	for i, boxes := range columns {
		gap := gapBefore(boxes)
		for _, b := range boxes {
			p.box(b, x+gap, widths[i], gap)
		}
		x += gap + widths[i]
	}
	p.printf("</g>")
	y += reach + margin + lineHeight
	p.text(margin, y, `fill="#555555" font-size="11"`, "Arrows lead from inputs to the workers that need them, less those that a longer path implies.")

	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" role="img" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="'DejaVu Sans Mono', Menlo, Consolas, monospace" font-size="13" fill="#111111">`+
		"\n<title>%s</title>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#ffffff\"/>\n%s</svg>\n", width, y+margin, escapeXML(r.heading(title)), p.String())
}

// preface writes the heading and the causes, and returns where they end.
func (p *picture) preface(title string, columns int) int {
	y := margin / 2
	paragraph := func(attributes, text string) {
		y += lineHeight / 3
		for _, line := range wrap(text, columns) {
			y += lineHeight
			p.text(margin, y, attributes, line)
		}
	}
	paragraph(`font-weight="bold"`, p.heading(title))
	for _, name := range p.byCondition() {
		m := p.Manifolds[name]
		if c := p.condition(name); c < heldUp {
			paragraph(fmt.Sprintf("fill=%q", c.look().stroke), name+" "+m.detail(p.now))
		}
		for _, child := range children(m.Own) {
			if child.troubled() {
				paragraph(fmt.Sprintf("fill=%q", failing.look().stroke), name+" runs "+child.name+": "+child.detail(p.now))
			}
		}
	}
	return y
}

func (p *picture) box(b *box, x, width, gap int) {
	const line = `fill="none" stroke="#667085" stroke-width="1.3"`
	y := b.middle()
	for _, from := range b.from {
		p.printf(`<path d="M%d %d c%d 0 %d %d %d %[5]d h8" %[7]s/>`, x-gap, from.middle(), gap/2, gap/2-8, y-from.middle(), gap-8, line)
	}
	if b.group == nil {
		p.printf(`<path d="M%d %d h%d" %s/>`, x, y, width, line)
		return
	}
	if len(b.from) > 0 {
		p.printf(`<path d="M%d %d l-8 -4.5 v9 z" fill="#667085"/>`, x, y)
	}
	if len(b.members) == 1 {
		p.card(b.members[0], x, b.y+framePad, width)
		return
	}
	p.printf(`<rect x="%d" y="%d" width="%d" height="%d" rx="8" fill="none" stroke="#667085"/>`, x, b.y, width, b.height)
	members := slices.SortedStableFunc(slices.Values(b.members), func(a, b string) int { return int(p.condition(a) - p.condition(b)) })
	for i, name := range members {
		p.card(name, x+framePad, b.y+framePad+i*(cardHeight+cardGap), width-2*framePad)
	}
}

func (p *picture) card(name string, x, y, width int) {
	look, dashes, weight := p.condition(name).look(), "none", "normal"
	if look.dashes != "" {
		dashes = look.dashes
	}
	if p.condition(name) == failing {
		weight = "bold"
	}
	p.printf(`<g font-weight=%q><title>%s</title>`, weight, escapeXML(name+" "+p.Manifolds[name].detail(p.now)))
	p.printf(`<rect x="%d" y="%d" width="%d" height="%d" rx="4" fill=%q stroke=%q stroke-width="%d" stroke-dasharray=%q/>`,
		x, y, width, cardHeight, look.fill, look.stroke, look.weight, dashes)
	baseline := y + cardHeight/2 + 4
	p.text(x+charWidth, baseline, `text-anchor="start"`, name)
	p.text(x+width-charWidth, baseline, `text-anchor="end" font-size="11" fill="#333333"`, p.word(name))
	p.printf("</g>")
}
