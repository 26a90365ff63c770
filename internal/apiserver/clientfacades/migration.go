package clientfacades

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerMigration(r *facade.Registry) {
	f := r.Facade("Migration", facade.OnController, 1)
	facade.Method(f, "Admit", facade.Superuser, admitModel)
	facade.Method(f, "Rehearse", facade.Superuser, rehearseMigration)
	facade.Method(f, "Start", facade.Superuser, startMigration)
	facade.Method(f, "Progress", facade.Superuser, migrationProgress)
	facade.Action(f, "Abort", facade.Superuser, abortMigration)
}

func admitModel(ctx context.Context, c *facade.Context, args params.Entity) (params.MigrationAdmission, error) {
	tag, err := parseTag(names.ParseModelTag, args.Tag)
	if err != nil {
		return params.MigrationAdmission{}, err
	}
	return c.State.Admit(ctx, tag.Id())
}

func rehearseMigration(ctx context.Context, c *facade.Context, args params.MigrateArgs) (params.ExportSummary, error) {
	tag, err := parseTag(names.ParseModelTag, args.ModelTag)
	if err != nil {
		return params.ExportSummary{}, err
	}
	master := c.Master(c.State.Model(tag.Id()))
	defer master.Release(ctx, args.Admission)
	if err := master.Check(ctx, args.Admission); err != nil {
		return params.ExportSummary{}, err
	}
	return master.Model.Summarize(ctx)
}

func startMigration(ctx context.Context, c *facade.Context, args params.MigrateArgs) (progress params.MigrationProgress, _ error) {
	tag, err := parseTag(names.ParseModelTag, args.ModelTag)
	if err != nil {
		return progress, err
	}
	master := c.Master(c.State.Model(tag.Id()))
	if err := master.Check(ctx, args.Admission); errors.Is(err, state.ErrMigrating) {
		// This may be a repeat of the request that began it, with the ticket that it needs.
		return progress, err
	} else if err != nil {
		master.Release(ctx, args.Admission)
		return progress, err
	}
	progress.Phase = params.PhaseQuiesce
	progress.Attempt, err = master.Model.StartMigration(ctx, args.Admission, master.Connected)
	return progress, err
}

func migrationProgress(ctx context.Context, c *facade.Context, args params.Entity) (params.MigrationProgress, error) {
	tag, err := parseTag(names.ParseModelTag, args.Tag)
	if err != nil {
		return params.MigrationProgress{}, err
	}
	return state.Read(ctx, c.State, func(v state.View) (params.MigrationProgress, error) { return v.MigrationProgress(tag.Id()), nil })
}

func abortMigration(ctx context.Context, c *facade.Context, args params.AbortMigrationArgs) error {
	tag, err := parseTag(names.ParseModelTag, args.ModelTag)
	if err != nil {
		return err
	}
	return c.State.Model(tag.Id()).AbortMigration(ctx, c.Caller.Tag.Id(), args.Force)
}
