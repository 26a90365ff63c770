package clientfacades

import (
	"context"
	"slices"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
)

// registerAuditLog serves the records of all the controllers, each of which keeps those of its own requests.
func registerAuditLog(r *facade.Registry) {
	own := facade.NewQuestion(r, "audit-log", func(ctx context.Context, c *facade.Context, query params.AuditQuery) ([]params.AuditRecord, error) {
		return c.Audit.Read(ctx, query)
	})
	f := r.Facade("AuditLog", facade.OnController, 1)
	facade.Method(f, "Read", facade.Superuser, func(ctx context.Context, c *facade.Context, query params.AuditQuery) (params.AuditRecords, error) {
		all := params.AuditRecords{Records: []params.AuditRecord{}}
		for answer := range own.AskAll(ctx, c, query) {
			if answer.Err != nil && answer.Controller == c.Peers.Self() {
				return params.AuditRecords{}, answer.Err
			} else if answer.Err != nil {
				all.Missing = append(all.Missing, answer.Err.Error())
			}
			all.Records = append(all.Records, answer.Value...)
		}
		slices.SortStableFunc(all.Records, func(a, b params.AuditRecord) int { return a.Time.Compare(b.Time) })
		limit := query.Limit
		if limit <= 0 || limit > params.MaxAuditRecords {
			limit = params.MaxAuditRecords
		}
		all.Records = all.Records[max(len(all.Records)-limit, 0):]
		return all, nil
	})
}
