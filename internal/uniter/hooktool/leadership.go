package hooktool

import (
	"context"
	"strings"
)

func leadershipTools() []tool {
	return []tool{
		{"is-leader", "", "Print whether this unit leads its application for the next 30 seconds.", isLeader},
		{"leader-get", "[<key>]", "Print the leader's settings.", leaderGet},
		{"leader-set", "<key>=<value> [...]", "Change the leader's settings at once (leader only).", leaderSet},
	}
}

func isLeader(in *invocation) body {
	out := in.output()
	return func(ctx context.Context, args []string) error {
		if err := atMost(0, args); err != nil {
			return err
		}
		leader, err := in.hook.IsLeader(ctx)
		if err != nil {
			return err
		}
		return out.print(leader)
	}
}

func leaderGet(in *invocation) body {
	out := in.output()
	return func(ctx context.Context, args []string) error {
		key := optional(args, 0)
		if strings.Contains(key, "=") {
			return usagef("invalid key %q", key)
		}
		if err := atMost(1, args); err != nil {
			return err
		}
		settings, err := in.hook.LeaderSettings(ctx)
		if err != nil {
			return err
		}
		return out.printSettings(settings, key)
	}
}

func leaderSet(in *invocation) body {
	return func(ctx context.Context, args []string) error {
		values, err := parsePairs(args)
		if err != nil {
			return err
		}
		return in.hook.SetLeaderSettings(ctx, values)
	}
}
