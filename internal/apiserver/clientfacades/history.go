package clientfacades

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

// maxHistoryRequests bounds a reply, since each request reads up to a whole history from disk.
const maxHistoryRequests = 100

func statusHistories(ctx context.Context, c *facade.Context, args params.StatusHistoryRequests) (params.StatusHistoryResults, error) {
	if len(args.Requests) > maxHistoryRequests {
		return params.StatusHistoryResults{}, refuse(errors.QuotaLimitExceeded, "cannot read more than %d histories at once", maxHistoryRequests)
	}
	return params.StatusHistoryResults{Results: each(args.Requests, func(request params.StatusHistoryRequest) params.StatusHistoryResult {
		statuses, err := statusHistory(ctx, c, request)
		return params.StatusHistoryResult{History: params.History{Statuses: append([]params.PastStatus{}, statuses...)}, Error: facade.WireError(err)}
	})}, nil
}

func statusHistory(ctx context.Context, c *facade.Context, request params.StatusHistoryRequest) ([]params.PastStatus, error) {
	tag, err := parseTag(names.ParseTag, request.Tag)
	if err != nil {
		return nil, err
	}
	kinds, err := historyKinds(tag, request.Kind)
	if err != nil {
		return nil, err
	}
	filter, now := request.Filter, c.Clock.Now()
	limit := cmp.Or(filter.Size, request.Size)
	if limit < 0 {
		return nil, refuse(errors.NotValid, "cannot return %d statuses", limit)
	}
	found, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) ([]state.PastStatus, error) {
		return v.StatusHistory(tag, limit, func(past state.PastStatus) bool {
			return kinds[past.Kind] != "" && !slices.Contains(filter.Exclude, past.Message) &&
				(filter.Date == nil || !past.Since.Before(*filter.Date)) &&
				(filter.Delta == nil || now.Sub(past.Since) <= *filter.Delta)
		})
	})
	return each(found, func(past state.PastStatus) params.PastStatus {
		return params.PastStatus{DetailedStatus: detail(past.Info), Kind: kinds[past.Kind]}
	}), err
}

// historyKinds returns Juju's name for each of the entity's statuses that is asked for.
func historyKinds(tag names.Tag, asked string) (map[state.HistoryKind]string, error) {
	var kinds map[state.HistoryKind]string
	switch tag.Kind() {
	case names.UnitTagKind:
		kinds = map[state.HistoryKind]string{state.AgentHistory: "juju-unit", state.WorkloadHistory: "workload"}
		if asked == "unit" {
			asked = ""
		}
	case names.MachineTagKind:
		noun := "machine"
		if strings.Contains(tag.Id(), "/") {
			noun = "container"
			asked = strings.Replace(asked, "machine", noun, 1)
		}
		kinds = map[state.HistoryKind]string{state.AgentHistory: "juju-" + noun, state.InstanceHistory: noun}
	case names.ApplicationTagKind:
		kinds = map[state.HistoryKind]string{state.ApplicationHistory: "application"}
	default:
		return nil, refuse(errors.NotSupported, "this controller keeps a history only for units, machines and applications")
	}
	if known := slices.Sorted(maps.Values(kinds)); asked != "" && !slices.Contains(known, asked) {
		return nil, refuse(errors.NotValid, "%s %s has no status of type %q, only %s", tag.Kind(), tag.Id(), asked, strings.Join(known, " and "))
	}
	maps.DeleteFunc(kinds, func(_ state.HistoryKind, name string) bool { return asked != "" && name != asked })
	return kinds, nil
}
