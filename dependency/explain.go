package dependency

import (
	"fmt"
	"strings"
)

// explanation is why a node is not running.
type explanation struct {
	// waitingFor is the next manifold on the way to the root. It is empty when
	// the cause lies in the node itself.
	waitingFor string
	root       string
	// problem is what is wrong with the root, worded to follow its name. It is
	// empty when nothing is.
	problem string
}

// explainer works out the explanations for one report, each only once.
type explainer struct {
	engine *Engine
	known  map[*node]explanation
}

func newExplainer(e *Engine) explainer { return explainer{e, map[*node]explanation{}} }

// annotate adds the node's explanation, if it needs one, to its entry.
func (x explainer) annotate(entry map[string]any, n *node) {
	if x.engine.dying && n.attempt == nil && n.leak == nil {
		return // It has stopped, as it should.
	}
	why := x.explain(n)
	switch why.waitingFor {
	case "":
		if why.problem == "" {
			return
		}
		entry[KeyReason] = "it " + why.problem
	case why.root:
		entry[KeyReason] = fmt.Sprintf("it is waiting for %q, which %s", why.root, why.problem)
	default:
		entry[KeyReason] = fmt.Sprintf("it is waiting for %q, because %q %s", why.waitingFor, why.root, why.problem)
	}
	if why.waitingFor != "" {
		entry[KeyWaitingFor], entry[KeyRootCause] = why.waitingFor, why.root
	}
	if a := n.attempt; a != nil && a.aborted {
		entry[KeySince] = timestamp(a.abortedAt)
	} else if n.offer == nil {
		entry[KeySince] = timestamp(n.downSince)
	}
}

func (x explainer) explain(n *node) explanation {
	why, ok := x.known[n]
	if !ok {
		if x.engine.dying {
			why = x.duringShutdown(n)
		} else {
			why = x.whileRunning(n)
		}
		x.known[n] = why
	}
	return why
}

func (x explainer) whileRunning(n *node) explanation {
	a, p := n.attempt, n.pending
	switch {
	case !n.installed:
		return own(n, "is not installed")
	case n.offer != nil:
		return explanation{}
	case n.stuck():
		return x.stuck(n)
	case a != nil && a.aborted:
		return own(n, "is stopping, to restart with a changed input")
	case a != nil && a.awaited != nil:
		return x.blocked(n, a.awaited)
	case p != nil && p.held:
		for _, input := range n.inputs.sorted() {
			if input.settling {
				return x.behind(input, "is starting")
			}
		}
	}
	failure := ""
	if n.failures > 0 {
		failure = firstLine(n.lastFailure)
	}
	switch {
	case a != nil && failure != "":
		return own(n, "is starting again after it failed: "+failure)
	case a != nil, p != nil && p.trigger == firstStart:
		return own(n, "is starting")
	case p != nil && p.trigger == failed && n.failures > 1:
		return own(n, fmt.Sprintf("has failed %d times in a row and will try again: %s", n.failures, failure))
	case p != nil && p.trigger == failed:
		return own(n, "failed and will try again: "+failure)
	case p != nil && p.trigger == askedToBounce:
		return own(n, "asked to be restarted")
	case p != nil:
		return own(n, "is about to start, since an input changed")
	case n.missing != nil:
		return x.blocked(n, n.missing)
	case n.err != nil:
		return own(n, "will not start until an input changes: "+firstLine(n.err))
	}
	return own(n, "has finished its work")
}

// blocked explains a node that lacks an input.
func (x explainer) blocked(n *node, missing *missingError) explanation {
	input := x.engine.nodes[missing.input]
	if _, declared := n.inputs[input]; !declared {
		return own(n, fmt.Sprintf("asked for %q, which is not among its inputs", missing.input))
	}
	if missing.problem == notExposed {
		return x.behind(input, "has no output")
	}
	return x.behind(input, "is "+missing.problem)
}

// behind explains a node that waits for another. The other is the root, with
// the given problem, unless it has an explanation of its own.
func (x explainer) behind(other *node, problem string) explanation {
	why := x.explain(other)
	if why.problem == "" {
		why = own(other, problem)
	}
	why.waitingFor = other.name
	return why
}

func (x explainer) duringShutdown(n *node) explanation {
	a := n.attempt
	switch {
	case n.stuck():
		return x.stuck(n)
	case a != nil && a.aborted && a.slow:
		return own(n, "is slow to stop")
	case a == nil || !a.aborted:
		for _, dependent := range n.dependents.sorted() {
			if !dependent.released {
				return x.behind(dependent, "is stopping")
			}
		}
	}
	return explanation{}
}

func (x explainer) stuck(n *node) explanation {
	if n.leak != nil {
		return own(n, "cannot start again until the process restarts: "+firstLine(n.leak))
	}
	return own(n, fmt.Sprintf("is stuck: it did not stop within %v of being asked to", x.engine.config.StopTimeout))
}

func own(n *node, problem string) explanation { return explanation{root: n.name, problem: problem} }

// firstLine leaves out such things as the stack trace of a panic.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
