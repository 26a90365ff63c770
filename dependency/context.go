package dependency

import (
	"fmt"

	"github.com/juju/errors"
)

// Missing returns an ErrMissing that blames an input, so that the report can
// name it. The problem completes the input's name: Missing("x", "not set").
func Missing(input, problem string) error { return &missingError{input, problem} }

// Awaiting tells the report that the Start which was given ctx is blocked on an
// input, until it returns or calls done. The problem is worded as for Missing.
func Awaiting(ctx Context, input, problem string) (done func()) {
	set := func(awaited *missingError) {
		if a, ok := ctx.(*attempt); ok {
			a.engine.mu.Lock()
			defer a.engine.mu.Unlock()
			a.awaited = awaited
		}
	}
	set(&missingError{input, problem})
	return func() { set(nil) }
}

const (
	notDeclared = "not declared"
	notRunning  = "not running"
	notExposed  = "not exposed"
)

type missingError struct{ input, problem string }

func (e *missingError) Error() string {
	return fmt.Sprintf("%q %s: %v", e.input, e.problem, ErrMissing)
}
func (e *missingError) Unwrap() error { return ErrMissing }
func (e *missingError) Cause() error  { return ErrMissing }

// Abort is part of Context.
func (a *attempt) Abort() <-chan struct{} { return a.abort }

// Get is part of Context.
func (a *attempt) Get(name string, out any) error {
	input, offered, err := a.lookUp(name, out != nil)
	if err != nil || out == nil {
		return err
	}
	e := a.engine
	err = e.protect(callee{"Output", name}, func() error { return offered.output(offered.worker, out) })
	if errors.HasType[panicError](err) {
		e.mu.Lock()
		defer e.mu.Unlock()
		if input.offer == offered {
			input.err = err
		}
	}
	return err
}

func (a *attempt) lookUp(name string, needOutput bool) (*node, *offer, error) {
	a.engine.mu.Lock()
	defer a.engine.mu.Unlock()
	if a.returned {
		return nil, nil, errors.New("expired context: cannot be used outside Start func")
	}
	input := a.engine.nodes[name]
	problem := notDeclared
	if _, declared := a.node.inputs[input]; declared {
		offered, changed := a.snapshot[input]
		if !changed {
			offered = input.offer
		}
		switch {
		case offered == nil:
			problem = notRunning
		case needOutput && offered.output == nil:
			problem = notExposed
		default:
			return input, offered, nil
		}
	}
	a.missing = &missingError{name, problem}
	return nil, nil, a.missing
}

// remember keeps what an input offered before it changed. Copying on change
// spares each attempt a copy of all its inputs.
func (a *attempt) remember(input *node, offered *offer) {
	if _, known := a.snapshot[input]; known || a.returned {
		return
	}
	if a.snapshot == nil {
		a.snapshot = map[*node]*offer{}
	}
	a.snapshot[input] = offered
}

func (a *attempt) expire() {
	a.engine.mu.Lock()
	defer a.engine.mu.Unlock()
	a.returned, a.snapshot, a.awaited = true, nil, nil
}

// blame returns the input behind an ErrMissing: the one that the error names,
// or else the last one that Start looked for in vain.
func (a *attempt) blame(err error) *missingError {
	if !is(err, ErrMissing) {
		return nil
	}
	if named, ok := errors.AsType[*missingError](err); ok {
		return named
	}
	return a.missing
}
