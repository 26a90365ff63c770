package common

import (
	"context"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/internal/vitals"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker/apicaller"
)

// reportingVitals makes connections whose pings carry the agent's vitals.
func reportingVitals(env Env, connect apicaller.ConnectFunc) apicaller.ConnectFunc {
	return func(ctx context.Context, a agent.Agent, open apicaller.OpenFunc, logger apicaller.Logger) (*api.Conn, error) {
		conn, err := connect(ctx, a, open, logger)
		if err == nil {
			conn.PingWith(ctx, func() any { return env.vitals() })
		}
		return conn, err
	}
}

func (env Env) vitals() vitals.Report {
	report := vitals.Report{Counts: env.Tally.Take()}
	if config := env.Agent.CurrentConfig(); config.Tag.Kind() == names.MachineTagKind {
		report.Disks = vitals.Disks(config.Paths.DataDir, config.Paths.LogDir)
		report.Time = env.Clock.Now()
	}
	return report
}
