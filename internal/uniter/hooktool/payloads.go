package hooktool

import (
	"cmp"
	"context"
	"slices"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

func payloadTools() []tool {
	return []tool{
		{"payload-register", "<type> <class> <id> [tags...]", "Record a process or container that the charm has started.", payloadRegister},
		{"payload-status-set", "<class> <id> <status>", "Set a payload's status: starting, running, stopping or stopped.", payloadStatusSet},
		{"payload-unregister", "<class> <id>", "Forget a payload.", payloadUnregister},
	}
}

func atLeast(n int, args []string) error {
	if len(args) < n {
		return usagef("missing required arguments")
	}
	return nil
}

func payloadRegister(in *invocation) body {
	return func(ctx context.Context, args []string) error {
		if err := atLeast(3, args); err != nil {
			return err
		}
		return in.hook.RegisterPayload(ctx, agentapi.Payload{Type: args[0], Class: args[1], ID: args[2], Labels: args[3:]})
	}
}

func payloadStatusSet(in *invocation) body {
	return func(ctx context.Context, args []string) error {
		if err := cmp.Or(atLeast(3, args), atMost(3, args)); err != nil {
			return err
		}
		if !slices.Contains(agentapi.PayloadStatuses(), args[2]) {
			return usagef("invalid status %q, expected one of %v", args[2], agentapi.PayloadStatuses())
		}
		return in.hook.SetPayloadStatus(ctx, agentapi.Payload{Class: args[0], ID: args[1], Status: args[2]})
	}
}

func payloadUnregister(in *invocation) body {
	return func(ctx context.Context, args []string) error {
		if err := cmp.Or(atLeast(2, args), atMost(2, args)); err != nil {
			return err
		}
		return in.hook.UnregisterPayload(ctx, agentapi.Payload{Class: args[0], ID: args[1]})
	}
}
