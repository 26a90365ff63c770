package engineview

import (
	"cmp"
	"strconv"
	"time"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

// Table returns a summary line and a row for each worker, with ages as of now.
func (r Report) Table(title string, now time.Time, colour bool) string {
	rows := r.newRows(now, colour)
	for _, name := range r.byCondition() {
		rows.add("", name, r.Manifolds[name])
		for _, child := range children(r.Manifolds[name].Own) {
			rows.addChild("  ", child)
		}
	}
	return rows.under(title)
}

// rows are the columns that the table and the tree share.
type rows struct {
	report Report
	now    time.Time
	table  terminal.Table
	// colours are by the text of the first column.
	colours map[string]terminal.Colour
}

func (r Report) newRows(now time.Time, colour bool) *rows {
	t := &rows{report: r, now: now, colours: map[string]terminal.Colour{}}
	t.table = terminal.Table{Header: []string{"Worker", "State", "For", "Starts", "Detail"}, Right: []string{"For", "Starts"}}
	if colour {
		t.table.Colours = func(column, text string) terminal.Colour {
			if column == "Worker" {
				return t.colours[text]
			} else if column == "State" && text == started {
				return terminal.Good
			}
			return ""
		}
	}
	return t
}

func (t *rows) add(prefix, name string, m manifold) {
	t.colours[prefix+name] = map[condition]terminal.Colour{failing: terminal.Bad, changing: terminal.Pending, heldUp: terminal.Pending}[t.report.condition(name)]
	t.table.Add(prefix+name, m.State, between(cmp.Or(m.Since, m.Started), t.now, 1), strconv.Itoa(m.StartCount), m.detail(t.now))
}

func (t *rows) addChild(prefix string, c child) {
	if c.troubled() {
		t.colours[prefix+c.name] = terminal.Bad
	}
	t.table.Add(prefix+c.name, c.State, between(c.Started, t.now, 1), "", c.detail(t.now))
}

func (t *rows) under(title string) string { return t.report.heading(title) + "\n\n" + t.table.String() }
