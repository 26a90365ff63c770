package agentapi

import (
	"context"
	"time"
)

// Lease is the client of the two facades that hand out a lease. Which lease,
// and to whom, follows from the login.
type Lease struct{ facade }

// NewLeadership returns the client for the leadership of the calling unit's application.
func NewLeadership(caller Caller) Lease { return Lease{facade{caller, "Leadership"}} }

// NewSingular returns the client for the calling controller's responsibility for the model.
func NewSingular(caller Caller) Lease { return Lease{facade{caller, "Singular"}} }

// ClaimArgs asks for a lease, or renews it.
type ClaimArgs struct {
	Duration time.Duration `json:"duration"`
}

// ClaimResult says whether the caller holds the lease. It holds it for the
// duration asked, counted from when it sent the claim.
type ClaimResult struct {
	Granted bool `json:"granted"`
}

// Claim takes or renews the lease.
func (l Lease) Claim(ctx context.Context, duration time.Duration) (granted bool, err error) {
	result, err := ask[ClaimResult](ctx, l.facade, "Claim", ClaimArgs{Duration: duration})
	return result.Granted, err
}

// WaitVacant returns once nobody else holds the lease.
func (l Lease) WaitVacant(ctx context.Context) error { return l.do(ctx, "WaitVacant", nil) }

// Release gives up the lease if the caller holds it.
func (l Lease) Release(ctx context.Context) error { return l.do(ctx, "Release", nil) }
