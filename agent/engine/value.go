package engine

import (
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/worker"
)

// Constant returns a manifold that is always running and outputs value.
func Constant[T any](value T) dependency.Manifold {
	return dependency.Manifold{
		Start:  func(dependency.Context) (worker.Worker, error) { return hold(value), nil },
		Output: Output[T](),
	}
}

// NewValueWorker returns a worker that only holds a value for ValueWorkerOutput.
func NewValueWorker(value any) (worker.Worker, error) {
	if value == nil {
		return nil, errors.NotValidf("nil value")
	}
	return hold(value), nil
}

// ValueWorkerOutput is the OutputFunc for a worker from NewValueWorker.
func ValueWorkerOutput(in worker.Worker, out any) error {
	holder, ok := in.(*holder[any])
	if !ok {
		return errors.Errorf("cannot output a value: the worker is a %T", in)
	}
	return assign(out, holder.value)
}

// holder is a worker that keeps a value until it is killed.
type holder[T any] struct {
	value  T
	once   sync.Once
	killed chan struct{}
}

func hold[T any](value T) *holder[T] { return &holder[T]{value: value, killed: make(chan struct{})} }

func (h *holder[T]) Output() T { return h.value }

func (h *holder[T]) Kill() { h.once.Do(func() { close(h.killed) }) }

func (h *holder[T]) Wait() error {
	<-h.killed
	return nil
}
