package clientfacades

import (
	"context"
	"maps"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func setAnnotations(ctx context.Context, c *facade.Context, args params.AnnotationsSet) (params.ErrorResults, error) {
	return errorResults(args.Annotations, func(arg params.EntityAnnotations) error {
		tag, err := parseTag(names.ParseTag, arg.EntityTag)
		if err != nil {
			return err
		}
		return c.Model.Annotate(ctx, tag, arg.Annotations)
	}), nil
}

func getAnnotations(ctx context.Context, c *facade.Context, args params.Entities) (params.AnnotationsGetResults, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.AnnotationsGetResults, error) {
		return params.AnnotationsGetResults{Results: each(args.Entities, func(entity params.Entity) (result params.AnnotationsGetResult) {
			found, err := annotationsOf(v, entity.Tag)
			result.EntityTag, result.Annotations, result.Error.Error = entity.Tag, map[string]string{}, facade.WireError(err)
			maps.Copy(result.Annotations, found)
			return result
		})}, nil
	})
}

func annotationsOf(v state.ModelView, text string) (map[string]string, error) {
	tag, err := parseTag(names.ParseTag, text)
	if err != nil {
		return nil, err
	}
	return v.Annotations(tag)
}
