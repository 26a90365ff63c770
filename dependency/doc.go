// Package dependency runs workers that need each other. It has the exported
// names of github.com/juju/worker/v3/dependency.
//
// Each worker is described by a [Manifold]: the names of its inputs, how to
// start it, and what it offers to others. An [Engine] starts them all, restarts
// one that fails, and restarts a worker's dependents whenever it comes or goes.
// A worker therefore never handles a change of input, and never retries.
//
// The engine promises that:
//
//   - one name never has two live workers;
//   - on shutdown a worker is killed only after its dependents have stopped;
//   - a worker that will not stop is named, and holds up the others for no
//     longer than [EngineConfig.StopTimeout];
//   - a manifold or worker that panics or blocks when called harms only itself
//     and its dependents;
//   - [Engine.Report] says why each worker that is not running is not.
package dependency
