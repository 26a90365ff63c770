package engineview

import (
	"cmp"
	"slices"
)

// The picture's measures, in pixels.
const (
	cardHeight   = 24
	cardGap      = 4
	framePad     = 6
	minRowGap    = 16
	maxRowGap    = 72
	minColumnGap = 56
	maxColumnGap = 160
)

// box is a group's place in the picture. One with no group is a stretch of an
// arrow, which keeps a lane clear through a column that the arrow only crosses.
type box struct {
	*group
	from, to []*box
	y        int
	height   int
	// wanted is where its middle would be best, if nothing were in the way.
	wanted int
}

func (b *box) middle() int { return b.y + b.height/2 }

// arrange returns columns of boxes, in which every arrow leads to the next column.
func arrange(groups []*group) [][]*box {
	// A worker goes as far right as its dependents allow, which keeps arrows short.
	column := map[*group]int{}
	for _, g := range slices.Backward(groups) {
		if _, needed := column[g]; !needed {
			column[g] = g.depth
		}
		for _, input := range g.inputs {
			if limit, needed := column[input]; !needed || column[g]-1 < limit {
				column[input] = column[g] - 1
			}
		}
	}
	var columns [][]*box
	put := func(b *box, at int) *box {
		for len(columns) <= at {
			columns = append(columns, nil)
		}
		columns[at] = append(columns[at], b)
		return b
	}
	link := func(from, to *box) { from.to, to.from = append(from.to, to), append(to.from, from) }
	// paths has each group's box, and then the lanes that its arrows share.
	paths := map[*group][]*box{}
	for _, g := range groups {
		own := put(&box{group: g, height: len(g.members)*(cardHeight+cardGap) - cardGap + 2*framePad}, column[g])
		paths[g] = []*box{own}
		for _, input := range g.inputs {
			for span := column[g] - column[input]; len(paths[input]) < span; {
				path := paths[input]
				lane := put(&box{}, column[input]+len(path))
				link(path[len(path)-1], lane)
				paths[input] = append(path, lane)
			}
			link(paths[input][column[g]-column[input]-1], own)
		}
	}
	tallest := 0
	for _, boxes := range columns {
		tallest = max(tallest, filled(boxes)+(len(boxes)-1)*minRowGap)
	}
	for _, boxes := range columns {
		stack(boxes, tallest)
	}
	for range 8 {
		for _, boxes := range slices.Backward(columns) {
			settle(boxes, tallest, func(b *box) []*box { return b.to })
		}
		for _, boxes := range columns {
			settle(boxes, tallest, func(b *box) []*box { return b.from })
		}
	}
	return columns
}

// settle moves each box towards its neighbours on one side.
func settle(boxes []*box, height int, neighbours func(*box) []*box) {
	for _, b := range boxes {
		b.wanted = b.middle()
		if others := neighbours(b); len(others) > 0 {
			sum := 0
			for _, other := range others {
				sum += other.middle()
			}
			b.wanted = sum / len(others)
		}
	}
	slices.SortStableFunc(boxes, func(a, b *box) int { return cmp.Compare(a.wanted, b.wanted) })
	stack(boxes, height)
}

func filled(boxes []*box) (height int) {
	for _, b := range boxes {
		height += b.height
	}
	return height
}

// stack spreads boxes over at most the height, around the picture's middle line.
func stack(boxes []*box, height int) {
	gaps := len(boxes) - 1
	gap := min(maxRowGap, (height-filled(boxes))/max(gaps, 1))
	y := -(filled(boxes) + gaps*gap) / 2
	for _, b := range boxes {
		b.y = y
		y += b.height + gap
	}
}

// gapBefore is wider where arrows are steep, so that they can be told apart.
func gapBefore(boxes []*box) int {
	gap := 0
	for _, b := range boxes {
		for _, from := range b.from {
			rise := b.middle() - from.middle()
			gap = max(gap, minColumnGap, rise/2, -rise/2)
		}
	}
	return min(gap, maxColumnGap)
}
