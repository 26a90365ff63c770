package resolver

import "github.com/grigri-dev/grigri/internal/uniter/hook"

// failedHook holds up every other hook until the failure is retried or resolved.
func failedHook(local Local, remote Remote) Operation {
	resolved := remote.Resolved.Serial > local.ResolvedSerial
	switch {
	case resolved && remote.Resolved.Retry:
		return Operation{Action: RequeueHook}
	case resolved:
		return Operation{Action: SkipHook, Hook: local.Pending.Hook}
	case remote.RetryDue:
		return pendingHook(local, remote)
	}
	return Operation{}
}

// strayResolved keeps a command that came too late from resolving the next failure.
func strayResolved(local Local, remote Remote) Operation {
	if remote.Resolved.Serial == local.ResolvedSerial {
		return Operation{}
	}
	return Operation{Action: IgnoreResolved}
}

// pendingHook runs an unfinished hook again. That run sees the model as it is
// now, so it also announces whatever has changed since the last attempt.
func pendingHook(local Local, remote Remote) Operation {
	if local.Pending == nil {
		return Operation{}
	}
	h := local.Pending.Hook
	if h.IsSecret() {
		return pendingSecretHook(h, remote)
	}
	drop := Operation{Action: DropHook, Hook: h}
	switch h.Kind {
	case hook.ConfigChanged:
		h.ConfigHash = remote.ConfigHash
	case hook.StorageAttached:
		return pendingAttached(h, remote)
	case hook.LeaderElected:
		if !remote.Leader || remote.Dying {
			return drop
		}
	case hook.LeaderSettingsChanged:
		if remote.Leader || remote.Dying {
			return drop
		}
		h.Version = remote.LeaderSettingsVersion
	case hook.RelationCreated, hook.RelationJoined, hook.RelationChanged:
		relation, exists := remote.Relations[h.Relation.ID]
		if !exists {
			// It was removed by force, and its databags with it.
			return drop
		}
		if version, present := relation.Members[h.RemoteUnit]; present {
			h.Version = version
		} else if h.Kind == hook.RelationChanged && h.RemoteUnit == "" {
			h.Version = relation.ApplicationVersion
		}
	}
	return run(h)
}
