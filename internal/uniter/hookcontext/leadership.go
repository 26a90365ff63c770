package hookcontext

import (
	"context"
	"maps"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
)

// IsLeader reports whether the unit leads its application. Once the answer is
// no, it is no for the rest of the hook.
func (c *Context) IsLeader(ctx context.Context) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.isLeader(ctx)
}

func (c *Context) isLeader(ctx context.Context) (bool, error) {
	if c.follower {
		return false, nil
	}
	leader, err := c.config.Leadership.IsLeader(ctx)
	if err != nil {
		if ctx.Err() == nil {
			c.config.Interrupt(err)
		}
		return false, errors.Annotate(err, "cannot determine leadership")
	}
	c.follower = !leader
	return leader, nil
}

// asLeader calls do if the unit is the leader. If it is not, or the controller
// says that it is not, the error is refusal, whose words charm libraries match.
func (c *Context) asLeader(ctx context.Context, refusal errors.ConstError, do func() error) error {
	leader, err := c.isLeader(ctx)
	if err != nil {
		return err
	}
	if leader {
		if err := do(); params.ErrCode(err) != params.CodeNotLeader {
			return err
		}
		c.follower = true
	}
	return refusal
}

// LeaderSettings returns the settings that the leader shares with its application.
func (c *Context) LeaderSettings(ctx context.Context) (map[string]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.leaderSettings == nil {
		settings, err := c.client.LeaderSettings(ctx)
		if err != nil {
			return nil, errors.Annotate(err, "cannot read leadership settings")
		}
		c.leaderSettings = merged(settings.Values, nil)
	}
	return maps.Clone(c.leaderSettings), nil
}

// SetLeaderSettings merges values at once; an empty one deletes its key.
func (c *Context) SetLeaderSettings(ctx context.Context, values map[string]string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.asLeader(ctx, "cannot write settings: not the leader", func() error {
		c.leaderSettings = nil
		return c.client.MergeLeaderSettings(ctx, values)
	})
	return errors.Annotate(err, "cannot write leadership settings")
}

// merged returns a new map of base with changes applied.
func merged(base, changes map[string]string) map[string]string {
	result := make(map[string]string, len(base)+len(changes))
	maps.Copy(result, base)
	for key, value := range changes {
		if value == "" {
			delete(result, key)
		} else {
			result[key] = value
		}
	}
	return result
}
