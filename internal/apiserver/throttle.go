package apiserver

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"runtime"
	"sync"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"golang.org/x/time/rate"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/names"
)

const (
	// A source may fail failureBurst times at once, and then once each failureInterval.
	failureBurst    = 10
	failureInterval = 5 * time.Second
	// agentPenalty delays the refusal of an agent whose source is over its budget.
	agentPenalty = time.Second
	maxBudgets   = 10_000
	// maxHashing bounds the memory that users' slow hashes take. They also get
	// no more than half of the processors.
	maxHashing = 4
)

// throttle limits failed logins. Many callers can share an address, behind NAT
// or on the local provider, so one's failures never lock out another.
type throttle struct {
	clock   clock.Clock
	seed    maphash.Seed
	hashing chan struct{}

	mu      sync.Mutex
	budgets map[budgetKey]*rate.Limiter
	turns   map[string]*turn
}

type budgetKey struct {
	source string
	// user is a hash of the name, whose length the peer chooses. It is zero for agents.
	user uint64
}

// turn admits one of a source's user logins at a time.
type turn struct {
	taken   chan struct{}
	wanting int
}

func newThrottle(clk clock.Clock) *throttle {
	return &throttle{
		clock:   clk,
		seed:    maphash.MakeSeed(),
		hashing: make(chan struct{}, min(maxHashing, max(1, runtime.GOMAXPROCS(0)/2))),
		budgets: map[budgetKey]*rate.Limiter{},
		turns:   map[string]*turn{},
	}
}

// user runs check unless the source has failed too often as that user. A
// source's attempts run one by one, so that it can neither outrun its budget
// nor crowd out other sources.
func (t *throttle) user(ctx context.Context, source, name string, check func() error) error {
	mine, done := t.queue(source)
	defer done()
	return holding(ctx, mine, func() error {
		key := budgetKey{source, maphash.String(t.seed, name)}
		if t.exhausted(key) {
			return &params.Error{Code: params.CodeTryAgain, Message: fmt.Sprintf(
				"cannot log in: too many failed attempts from %s; try again in %v", source, failureInterval)}
		}
		err := holding(ctx, t.hashing, check)
		if errors.Is(err, errors.Unauthorized) {
			t.spend(key)
		}
		return err
	})
}

// hash checks a new password and returns its slow hash. Each asker has one made
// at a time, so that a flood of changes cannot crowd out logins.
func (t *throttle) hash(ctx context.Context, asker names.Tag, secret string) (hash string, _ error) {
	if err := password.CheckUser(secret); err != nil {
		return "", err
	}
	mine, done := t.queue(asker.String())
	defer done()
	err := holding(ctx, mine, func() error {
		return holding(ctx, t.hashing, func() error {
			hash = password.UserHash(secret)
			return nil
		})
	})
	return hash, err
}

// agent always runs check, since an agent's password cannot be guessed and is
// quick to verify. It only slows the refusals to a source that keeps failing.
func (t *throttle) agent(ctx context.Context, source string, check func() error) error {
	err := check()
	if errors.Is(err, errors.Unauthorized) && !t.spend(budgetKey{source: source}) {
		select {
		case <-t.clock.After(agentPenalty):
		case <-ctx.Done():
		}
	}
	return err
}

// holding runs fn while it holds a place in the semaphore.
func holding(ctx context.Context, semaphore chan struct{}, fn func() error) error {
	select {
	case semaphore <- struct{}{}:
		defer func() { <-semaphore }()
		return fn()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// queue returns the source's semaphore, which is kept until done is called.
func (t *throttle) queue(source string) (_ chan struct{}, done func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	queue := t.turns[source]
	if queue == nil {
		queue = &turn{taken: make(chan struct{}, 1)}
		t.turns[source] = queue
	}
	queue.wanting++
	return queue.taken, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if queue.wanting--; queue.wanting == 0 {
			delete(t.turns, source)
		}
	}
}

func (t *throttle) exhausted(key budgetKey) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	budget := t.budgets[key]
	return budget != nil && budget.TokensAt(t.clock.Now()) < 1
}

// spend counts a failure, and reports whether it was within the budget.
func (t *throttle) spend(key budgetKey) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.clock.Now()
	if t.budgets[key] == nil {
		if len(t.budgets) >= maxBudgets {
			t.forget(now)
		}
		t.budgets[key] = rate.NewLimiter(rate.Every(failureInterval), failureBurst)
	}
	return t.budgets[key].AllowN(now, 1)
}

// forget frees at least half of the table, keeping the budgets most spent.
func (t *throttle) forget(now time.Time) {
	for left := float64(failureBurst); len(t.budgets) > maxBudgets/2; left-- {
		maps.DeleteFunc(t.budgets, func(_ budgetKey, budget *rate.Limiter) bool { return budget.TokensAt(now) >= left })
	}
}
