package dependency_test

import (
	"fmt"
	"time"

	"github.com/juju/clock"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/worker"
)

// The server starts after the database that it needs, and stops before it.
func Example() {
	up := make(chan string)
	service := func(name string, inputs ...string) dependency.Manifold {
		return dependency.Manifold{
			Inputs: inputs,
			Start: func(ctx dependency.Context) (worker.Worker, error) {
				for _, input := range inputs {
					if err := ctx.Get(input, nil); err != nil {
						return nil, err
					}
				}
				up <- name
				return worker.NewSimpleWorker(func(stop <-chan struct{}) error {
					<-stop
					fmt.Println(name, "stopped")
					return nil
				}), nil
			},
		}
	}

	e, err := dependency.NewEngine(dependency.EngineConfig{
		IsFatal:     func(error) bool { return false },
		WorstError:  func(err, _ error) error { return err },
		ErrorDelay:  3 * time.Second,
		BounceDelay: 10 * time.Millisecond,
		Clock:       clock.WallClock,
		Metrics:     dependency.DefaultMetrics(),
		Logger:      loggo.GetLogger("engine"),
	})
	if err != nil {
		panic(err)
	}
	set := dependency.Manifolds{"server": service("server", "database"), "database": service("database")}
	if err := dependency.Install(e, set); err != nil {
		panic(err)
	}
	fmt.Println(<-up, "started")
	fmt.Println(<-up, "started")
	if err := worker.Stop(e); err != nil {
		panic(err)
	}
	// Output:
	// database started
	// server started
	// server stopped
	// database stopped
}

func ExampleCheckInputs() {
	fmt.Println(dependency.CheckInputs(dependency.Manifolds{
		"api-caller": {},
		"machiner":   {Inputs: []string{"api-calller"}},
	}))
	// Output: no manifold provides "api-calller" (an input of "machiner")
}
