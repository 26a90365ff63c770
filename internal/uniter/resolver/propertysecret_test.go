package resolver_test

import (
	"slices"
	"strconv"
	"time"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
)

// This is the part of the world that concerns secrets. Its clock stands still, so no reminder falls due.

// changeSecrets adds an event for a new secret, or takes one away.
func (w *world) changeSecrets() {
	secrets := &w.remote.Secrets
	secrets.Now = time.Unix(1e9, 0)
	if len(secrets.Events) > 0 && w.rand.IntN(4) == 0 {
		i := w.rand.IntN(len(secrets.Events))
		secrets.Events = slices.Delete(secrets.Events, i, i+1)
		return
	}
	kinds := secretKinds()
	event := agentapi.SecretEvent{Kind: kinds[w.rand.IntN(len(kinds))], URI: "secret:" + strconv.FormatInt(w.counter, 10)}
	event.AsLeader = event.Kind != agentapi.SecretChanged && w.rand.IntN(2) == 0
	if event.Kind == agentapi.SecretExpired || event.Kind == agentapi.SecretRotate {
		event.Due = secrets.Now
	}
	secrets.Events = append(secrets.Events, event)
}

// secretKinds has the most urgent first.
func secretKinds() []string {
	return []string{agentapi.SecretExpired, agentapi.SecretRotate, agentapi.SecretChanged, agentapi.SecretRemove}
}

// owedSecretEvents returns those that the unit may hear of and has not.
func (w *world) owedSecretEvents() []agentapi.SecretEvent {
	return slices.DeleteFunc(slices.Clone(w.remote.Secrets.Events), func(e agentapi.SecretEvent) bool {
		return w.secrets[e.URI] || e.AsLeader && !w.remote.Leader
	})
}

// checkSecretBefore checks a secret hook that is about to run.
func (w *world) checkSecretBefore(h hook.Hook) {
	w.require(!w.remote.Dying, "a dying unit gets no secret hooks")
	caused := false
	for _, e := range w.owedSecretEvents() {
		caused = caused || e.URI == h.Secret.URI
		inOrder := slices.Index(secretKinds(), string(h.Kind)) <= slices.Index(secretKinds(), e.Kind)
		w.require(inOrder || w.local.Pending != nil, "secret hooks come in the order expired, rotate, changed, remove")
	}
	w.require(caused, "a secret hook has a cause, fits the role, and is not repeated")
}
