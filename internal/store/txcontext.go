package store

import "context"

type (
	announceKey    struct{}
	requirementKey struct{}
)

// BeforeWrite returns a context under which Update calls announce before it
// commits anything. announce must not call the Store.
func BeforeWrite(ctx context.Context, announce func()) context.Context {
	return context.WithValue(ctx, announceKey{}, announce)
}

func announceWrite(ctx context.Context) {
	if announce, ok := ctx.Value(announceKey{}).(func()); ok {
		announce()
	}
}

// Requiring returns a context under which every transaction begins with check,
// after any that ctx already has, and so commits only while check holds.
func Requiring(ctx context.Context, check func(Reader) error) context.Context {
	return context.WithValue(ctx, requirementKey{}, withRequirements(ctx, func(tx *Tx) error { return check(tx) }))
}

func withRequirements(ctx context.Context, fn func(*Tx) error) func(*Tx) error {
	check, ok := ctx.Value(requirementKey{}).(func(*Tx) error)
	if !ok {
		return fn
	}
	return func(tx *Tx) error {
		if err := check(tx); err != nil {
			return err
		}
		return fn(tx)
	}
}
