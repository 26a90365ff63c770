package uniter

import (
	"strconv"
	"time"

	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

func secretEnvironment(h hook.Hook) map[string]string {
	if !h.IsSecret() {
		return nil
	}
	env := map[string]string{"JUJU_SECRET_ID": h.Secret.URI, "JUJU_SECRET_LABEL": h.Secret.Label}
	if h.Secret.Revision != 0 {
		env["JUJU_SECRET_REVISION"] = strconv.Itoa(h.Secret.Revision)
	}
	return env
}

// orSecretAlarm returns next, or the time of a secret hook that falls due sooner. Zero is never.
func (u *Uniter) orSecretAlarm(next time.Time, d decision) time.Time {
	if at := resolver.SecretAlarm(u.progress.Local, d.Remote); !at.IsZero() && (next.IsZero() || at.Before(next)) {
		return at
	}
	return next
}
