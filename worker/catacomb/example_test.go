package catacomb_test

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/catacomb"
)

// A parent fails when its child does.
func Example() {
	child := worker.Go(func(context.Context) error { return errors.New("lost the connection") })
	var parent catacomb.Catacomb
	if err := catacomb.Invoke(catacomb.Plan{
		Site: &parent,
		Init: []worker.Worker{child},
		Work: func() error {
			<-parent.Dying()
			return parent.ErrDying()
		},
	}); err != nil {
		panic(err)
	}
	fmt.Println(parent.Wait())
	// Output: lost the connection
}
