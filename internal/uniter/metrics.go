package uniter

import (
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/metering"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

// guardCharmDir lets the metering hooks run, or stops them, before an operation. The
// directory opens only when the unit is at rest, and so after a refresh's hooks.
func (u *Uniter) guardCharmDir(d decision) {
	upgrading := u.progress.Pending != nil && u.progress.Pending.Hook.Kind == hook.UpgradeCharm
	switch {
	case u.config.CharmDir == nil:
	case d.Action == resolver.UnpackCharm || upgrading || d.Dying || d.Paused || !u.progress.Started:
		u.metrics = nil
		u.config.CharmDir.Shut()
	case d.Action == resolver.Wait:
		u.openCharmDir(d)
	}
}

func (u *Uniter) openCharmDir(d decision) {
	if u.metrics == nil {
		declared, err := charm.ReadMetrics(u.paths.charm)
		if err != nil {
			u.config.Logger.Warningf("not collecting metrics: %v", err)
			declared = nil
		}
		u.metrics = &declared
	}
	if len(*u.metrics) == 0 {
		return
	}
	logs, prefix := u.config.CharmLogs, "unit."+u.unit+"."
	u.config.CharmDir.Open(metering.Charm{
		Unit:        u.unit,
		Dir:         u.paths.charm,
		Metrics:     *u.metrics,
		Environment: u.environment(hook.Hook{}, d.Snapshot),
		Logger:      func(name string) loggo.Logger { return logs.GetLogger(prefix+name, charmLabel) },
	})
}
