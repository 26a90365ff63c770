// Package testing lets a test call a manifold's Start without an engine.
package testing

import (
	"reflect"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/dependency"
)

// StubResource is one input: the values that it can output, or the error that
// any Get of it gives.
type StubResource struct {
	Outputs []any
	Error   error
}

// NewStubResource returns an input that outputs the first of the values that
// fits what is asked for.
func NewStubResource(outputs ...any) StubResource { return StubResource{Outputs: outputs} }

// StubResources is a set of inputs by name.
type StubResources map[string]StubResource

// NewStubResources makes an input of each value. An error is returned from
// Get, a []any lists several outputs, and anything else is the only output.
func NewStubResources(values map[string]any) StubResources {
	resources := StubResources{}
	for name, value := range values {
		switch value := value.(type) {
		case StubResource:
			resources[name] = value
		case error:
			resources[name] = StubResource{Error: value}
		case []any:
			resources[name] = NewStubResource(value...)
		default:
			resources[name] = NewStubResource(value)
		}
	}
	return resources
}

// Context returns a context that offers the inputs and is never aborted.
func (resources StubResources) Context() dependency.Context { return &Context{resources: resources} }

// Context is a dependency.Context with fixed inputs.
type Context struct {
	abort     <-chan struct{}
	resources StubResources
}

// StubContext returns a context whose inputs are as for NewStubResources.
func StubContext(abort <-chan struct{}, values map[string]any) *Context {
	return &Context{abort: abort, resources: NewStubResources(values)}
}

// Abort returns the channel that StubContext was given.
func (ctx *Context) Abort() <-chan struct{} { return ctx.abort }

// Get fetches an input. A name that the test did not supply is a plain error
// rather than ErrMissing, so that a misspelling cannot pass for an absence.
func (ctx *Context) Get(name string, out any) error {
	resource, ok := ctx.resources[name]
	if !ok {
		return errors.Errorf("unexpected resource name: %s", name)
	}
	if resource.Error != nil || out == nil {
		return resource.Error
	}
	target := reflect.ValueOf(out)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return errors.Errorf("cannot output %q to %#v: it is not a pointer to a variable", name, out)
	}
	for _, output := range resource.Outputs {
		if output == nil {
			target.Elem().SetZero()
			return nil
		}
		if value := reflect.ValueOf(output); value.Type().AssignableTo(target.Type().Elem()) {
			target.Elem().Set(value)
			return nil
		}
	}
	return errors.Errorf("cannot set %#v into %T", resource.Outputs, out)
}
