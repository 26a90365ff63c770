package dependency

import (
	"math"
	"slices"
	"strconv"
)

// place gives a new node its rank. If the node closes a cycle it has none, and
// place returns the quoted names along the cycle.
//
// Only nodes on the wrong side of the newcomer need a look: ancestors that rank
// as high as one of its dependents, or descendants as low as one of its inputs.
// Moving either group restores the order, so the two searches take turns on a
// doubling budget, and the cost is that of the smaller. Usually that is nothing.
func (g graph) place(n *node) (cycle []string) {
	for budget := 4; ; budget *= 2 {
		for _, dir := range []direction{toInputs, toDependents} {
			s := newSearch(n, dir, budget)
			if s.visit(n) {
				return s.cycle()
			}
			if s.budget < 0 {
				continue
			}
			if !s.move() {
				g.rerank()
			}
			return nil
		}
	}
}

// rerank spaces all the ranks out again.
func (g graph) rerank() {
	manifolds := make(Manifolds, len(g))
	for name, n := range g {
		manifolds[name] = n.manifold
	}
	for i, name := range inputsFirst(manifolds) {
		g[name].rank = float64(i)
	}
}

// direction is the way that a search goes. Multiplied by a rank it gives a
// height, which falls along every edge that the search follows.
type direction float64

const (
	toInputs     direction = 1
	toDependents direction = -1
)

func (d direction) height(n *node) float64 { return float64(d) * n.rank }

func (d direction) edges(n *node) nodeSet {
	if d == toInputs {
		return n.inputs
	}
	return n.dependents
}

// search collects the nodes that must move below the ceiling with the newcomer.
type search struct {
	newcomer *node
	dir      direction
	budget   int     // edges left to follow; negative if the search gave up
	ceiling  float64 // the lowest node that leads to the newcomer
	floor    float64 // the highest node that was reached and can stay
	seen     nodeSet
	found    []*node  // lowest first
	path     []string // the cycle, from its end
}

func newSearch(newcomer *node, dir direction, budget int) *search {
	s := &search{newcomer: newcomer, dir: dir, budget: budget, ceiling: math.Inf(1), floor: math.Inf(-1), seen: nodeSet{}}
	for n := range (-dir).edges(newcomer) {
		if n.installed {
			s.ceiling = min(s.ceiling, dir.height(n))
		}
	}
	return s
}

// visit reports whether n leads back to the newcomer.
func (s *search) visit(n *node) bool {
	s.seen[n] = struct{}{}
	for next := range s.dir.edges(n) {
		if s.budget--; s.budget < 0 {
			return false
		}
		_, seen := s.seen[next]
		switch {
		case next != s.newcomer && (seen || !next.installed):
		case next != s.newcomer && s.dir.height(next) < s.ceiling:
			s.floor = max(s.floor, s.dir.height(next))
		case next == s.newcomer || s.visit(next):
			s.path = append(s.path, strconv.Quote(n.name))
			return true
		}
	}
	s.found = append(s.found, n)
	return false
}

func (s *search) cycle() []string {
	names := append([]string{strconv.Quote(s.newcomer.name)}, s.path...)
	if s.dir == toInputs {
		slices.Reverse(names)
	}
	return names
}

// move spreads what was found between the floor and the ceiling, and reports
// whether floating point had room for it.
func (s *search) move() bool {
	gaps := float64(len(s.found) + 1)
	floor, ceiling := s.floor, s.ceiling
	switch noFloor, noCeiling := math.IsInf(floor, 0), math.IsInf(ceiling, 0); {
	case noFloor && noCeiling:
		floor, ceiling = 0, gaps
	case noFloor:
		floor = ceiling - gaps
	case noCeiling:
		ceiling = floor + gaps
	}
	previous := floor
	for i, n := range s.found {
		height := floor + (ceiling-floor)*float64(i+1)/gaps
		if height <= previous || height >= ceiling {
			return false
		}
		n.rank, previous = float64(s.dir)*height, height
	}
	return true
}
