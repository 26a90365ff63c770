package terminal

import (
	"regexp"
	"slices"
	"strings"
)

// Colour is an ANSI foreground colour. The zero value is the terminal's own.
type Colour string

// The colours, by what they mean.
const (
	Good    Colour = "32"
	Pending Colour = "33"
	Bad     Colour = "31"
)

var colourCode = regexp.MustCompile(`\x1b\[(0|3[123])m`)

// Paint returns s, which must be harmless already, in the colour.
func (c Colour) Paint(s string) string {
	if c == "" || s == "" {
		return s
	}
	return "\x1b[" + string(c) + "m" + s + "\x1b[0m"
}

// Table lays out rows in columns two spaces apart.
type Table struct {
	Header []string
	// Right names the columns that are aligned right.
	Right []string
	// Colours, if set, gives the colour of a cell in the named column.
	Colours func(column, text string) Colour

	rows [][]string
}

// Add appends a row, with a cell for each column.
func (t *Table) Add(cells ...string) {
	row := make([]string, len(t.Header))
	for i, cell := range cells {
		row[i] = Line(cell)
	}
	t.rows = append(t.rows, row)
}

// String returns the table, which is empty if it has no rows.
func (t *Table) String() string {
	if len(t.rows) == 0 {
		return ""
	}
	rows := append([][]string{t.Header}, t.rows...)
	widths := make([]int, len(t.Header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], columns(cell))
		}
	}
	var out strings.Builder
	cells := make([]string, len(t.Header))
	for _, row := range rows {
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-columns(cell))
			if t.Colours != nil {
				cell = t.Colours(t.Header[i], cell).Paint(cell)
			}
			if slices.Contains(t.Right, t.Header[i]) {
				cells[i] = padding + cell
			} else {
				cells[i] = cell + padding
			}
		}
		out.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
	return out.String()
}
