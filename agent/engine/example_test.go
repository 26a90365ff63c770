package engine_test

import (
	"context"
	"fmt"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/gate"
)

// A worker is a function of its inputs, and a housing keeps it stopped until a gate opens.
func Example() {
	const greeting = engine.Key[string]("greeting")
	upgraded := gate.NewLock()
	ifUpgraded := engine.Housing{Flags: []string{"upgraded-flag"}}.Decorate

	greeted := make(chan struct{})
	greet := func(ctx context.Context, text string) error {
		fmt.Println(text)
		close(greeted)
		<-ctx.Done()
		return ctx.Err()
	}

	e := newEngine()
	if err := dependency.Install(e, dependency.Manifolds{
		greeting.Name(): engine.Constant("hello"),
		"upgraded-gate": gate.ManifoldEx(upgraded),
		"upgraded-flag": gate.FlagManifold(gate.FlagManifoldConfig{GateName: "upgraded-gate"}),
		"greeter":       ifUpgraded(engine.Manifold1(greeting, greet)),
	}); err != nil {
		panic(err)
	}
	fmt.Println("opening the gate")
	upgraded.Unlock()
	<-greeted
	fmt.Println("stopped with:", worker.Stop(e))
	// Output:
	// opening the gate
	// hello
	// stopped with: <nil>
}
