package model

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
)

// fakeCloud is a provider whose calls a test can fail or hold up.
type fakeCloud struct {
	mu        sync.Mutex
	spec      provider.Spec
	instances map[string]cloud.Instance
	started   []provider.StartParams
	destroyed bool
	// hooks run at points such as "lock 0", "start 0", "started 0", "stop ID" and "destroy".
	hooks map[string]func(context.Context) error
}

func newFakeCloud() *fakeCloud {
	return &fakeCloud{instances: map[string]cloud.Instance{}, hooks: map[string]func(context.Context) error{}}
}

func (f *fakeCloud) locked(fn func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	fn()
}

func (f *fakeCloud) on(point string, hook func(context.Context) error) {
	f.locked(func() { f.hooks[point] = hook })
}

func (f *fakeCloud) fail(point string, err error) {
	f.on(point, func(context.Context) error { return err })
}

// hang blocks calls at point until they are cancelled. The channel tells of the first.
func (f *fakeCloud) hang(point string) <-chan struct{} {
	reached := make(chan struct{})
	announce := sync.OnceFunc(func() { close(reached) })
	f.on(point, func(ctx context.Context) error {
		announce()
		<-ctx.Done()
		return ctx.Err()
	})
	return reached
}

func (f *fakeCloud) reach(ctx context.Context, point string) error {
	var hook func(context.Context) error
	if f.locked(func() { hook = f.hooks[point] }); hook == nil {
		return nil
	}
	return hook(ctx)
}

func (f *fakeCloud) starts() (started []provider.StartParams) {
	f.locked(func() { started = slices.Clone(f.started) })
	return started
}

func (f *fakeCloud) running() (machines []string) {
	instances, _ := f.Instances(context.Background())
	for _, instance := range instances {
		machines = append(machines, instance.MachineID)
	}
	slices.Sort(machines)
	return machines
}

func (f *fakeCloud) open(spec provider.Spec) (provider.Environ, error) {
	f.locked(func() { f.spec = spec })
	return f, f.reach(context.Background(), "open")
}

func (f *fakeCloud) SetConfig(config config.Model) error {
	f.locked(func() { f.spec.Config = config })
	return nil
}

func (f *fakeCloud) StartInstance(ctx context.Context, args provider.StartParams) (instance cloud.Instance, _ error) {
	if err := f.reach(ctx, "start "+args.MachineID); err != nil {
		return instance, err
	}
	f.locked(func() {
		instance = cloud.Instance{ID: provider.InstanceID(f.spec.ModelUUID, args.MachineID), MachineID: args.MachineID}
		f.instances[instance.ID] = instance
		f.started = append(f.started, args)
	})
	return instance, f.reach(ctx, "started "+args.MachineID)
}

func (f *fakeCloud) LockMachine(ctx context.Context, id string, _ func()) (unlock func(), _ error) {
	return func() { _ = f.reach(ctx, "unlock "+id) }, f.reach(ctx, "lock "+id)
}

func (f *fakeCloud) Instances(context.Context) (instances []cloud.Instance, _ error) {
	f.locked(func() { instances = slices.Collect(maps.Values(f.instances)) })
	return instances, nil
}

func (f *fakeCloud) StopInstance(ctx context.Context, id string) error {
	if err := f.reach(ctx, "stop "+id); err != nil {
		return err
	}
	f.locked(func() { delete(f.instances, id) })
	return nil
}

func (f *fakeCloud) Destroy(ctx context.Context) error {
	if err := f.reach(ctx, "destroy"); err != nil {
		return err
	}
	f.locked(func() { f.destroyed = true })
	return nil
}
