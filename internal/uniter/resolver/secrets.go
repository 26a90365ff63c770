package resolver

import (
	"fmt"
	"maps"
	"time"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
)

// secretReminder is the wait before secret-rotate or secret-expired runs again,
// if the charm has left its cause in place.
const secretReminder = 5 * time.Minute

// Secrets is what can cause secret hooks.
type Secrets struct {
	Events []agentapi.SecretEvent
	Now    time.Time
}

func eventKey(e agentapi.SecretEvent) string {
	key := fmt.Sprintf("%s %s %d", e.Kind, e.URI, max(e.Revision, e.Serial))
	if !e.Due.IsZero() {
		key += " " + e.Due.UTC().Format(time.RFC3339)
	}
	return key
}

// secretDue returns when an event's hook is next to run, and whether it ever is.
func secretDue(local Local, remote Remote, e agentapi.SecretEvent) (time.Time, bool) {
	told, wasTold := local.SecretsTold[eventKey(e)]
	switch {
	case e.AsLeader && !remote.Leader:
		return time.Time{}, false
	case wasTold:
		return time.Unix(told, 0).Add(secretReminder), !e.Due.IsZero()
	}
	return e.Due, true
}

func runSecretHook(e agentapi.SecretEvent, now time.Time) Operation {
	return run(hook.Hook{
		Kind:   hook.Kind(e.Kind),
		Secret: hook.Secret{URI: e.URI, Label: e.Label, Revision: e.Revision, Event: eventKey(e), At: now.Unix()},
	})
}

func secretHooks(local Local, remote Remote) Operation {
	for _, kind := range []string{agentapi.SecretExpired, agentapi.SecretRotate, agentapi.SecretChanged, agentapi.SecretRemove} {
		for _, e := range remote.Secrets.Events {
			if e.Kind != kind {
				continue
			}
			if at, ever := secretDue(local, remote, e); ever && !at.After(remote.Secrets.Now) {
				return runSecretHook(e, remote.Secrets.Now)
			}
		}
	}
	return Operation{}
}

// pendingSecretHook runs an unfinished secret hook again, unless its cause has gone.
func pendingSecretHook(h hook.Hook, remote Remote) Operation {
	for _, e := range remote.Secrets.Events {
		same := hook.Kind(e.Kind) == h.Kind && e.URI == h.Secret.URI && e.Revision == h.Secret.Revision
		if same && !remote.Dying && (remote.Leader || !e.AsLeader) && !e.Due.After(remote.Secrets.Now) {
			return runSecretHook(e, remote.Secrets.Now)
		}
	}
	return Operation{Action: DropHook, Hook: h}
}

// SecretAlarm returns the next time at which a secret hook falls due, or zero.
func SecretAlarm(local Local, remote Remote) time.Time {
	var next time.Time
	for _, e := range remote.Secrets.Events {
		if at, ever := secretDue(local, remote, e); ever && at.After(remote.Secrets.Now) && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	return next
}

func (l *Local) secretDone(secret hook.Secret) {
	if l.SecretsTold == nil {
		l.SecretsTold = map[string]int64{}
	}
	l.SecretsTold[secret.Event] = secret.At
}

// ForgetSecrets drops the record of the events that are not among those given.
func (l *Local) ForgetSecrets(current []agentapi.SecretEvent) {
	keep := make(map[string]bool, len(current))
	for _, e := range current {
		keep[eventKey(e)] = true
	}
	maps.DeleteFunc(l.SecretsTold, func(key string, _ int64) bool { return !keep[key] })
}
