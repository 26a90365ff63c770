package agentfacades

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerAgent(r *facade.Registry) {
	const self = facade.Machine | facade.Unit
	f := r.Facade("Agent", facade.OnModel, agentapi.Version)
	facade.Action(f, "SetPassword", self, func(ctx context.Context, c *facade.Context, args agentapi.PasswordArgs) error {
		return c.Model.SetPassword(ctx, c.Caller.Tag, args.Password)
	})
	facade.Action(f, "SetVersion", self, func(ctx context.Context, c *facade.Context, args agentapi.VersionArgs) error {
		return c.Model.SetAgentVersion(ctx, c.Caller.Tag, args.Version.Number)
	})
	facade.Watch(f, "WatchWantedVersion", self, wantedVersion)
	facade.Watch(f, "WatchLoggingConfig", self, func(c *facade.Context, v state.View) (string, error) {
		model, err := v.In(c.ModelUUID)
		if err != nil {
			return "", errors.Trace(err)
		}
		return model.Config().LoggingConfig(), nil
	})
	facade.Watch(f, "WatchAPIAddresses", self, func(c *facade.Context, v state.View) ([]string, error) {
		return v.APIAddressesFor(c.ModelUUID, c.Caller.Tag), nil
	})
	facade.Action(f, "Log", self, func(_ context.Context, c *facade.Context, args agentapi.LogArgs) error {
		return c.Logs.Append(c.ModelUUID, LogRecords(c.Caller.Tag.String(), args.Records))
	})
}

func wantedVersion(c *facade.Context, v state.View) (version.Number, error) {
	model, err := v.In(c.ModelUUID)
	if err != nil {
		return version.Number{}, errors.Trace(err)
	}
	if c.Caller.Is(facade.Unit) {
		unit, err := model.Unit(c.Caller.Tag.Id())
		if err != nil {
			return version.Number{}, errors.Trace(err)
		}
		if running := model.MachineStatus(unit.MachineID).AgentVersion; running != (version.Number{}) {
			return running, nil
		}
	}
	return model.Model().AgentVersion, nil
}

// LogRecords puts an agent's records in the form in which they are stored.
func LogRecords(entity string, sent []agentapi.LogRecord) []logstore.Record {
	records := make([]logstore.Record, len(sent))
	for i, record := range sent {
		records[i] = logstore.Record{
			Time:     record.Time,
			Entity:   entity,
			Level:    record.Level,
			Module:   record.Module,
			Location: record.Location,
			Message:  record.Message,
			Labels:   record.Labels,
			Dropped:  record.Dropped,
		}
	}
	return records
}
