package clientfacades

import (
	"fmt"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

// each maps a list. The result is never nil, since clients fail on a null list.
func each[A, R any](items []A, fn func(A) R) []R {
	results := make([]R, len(items))
	for i, item := range items {
		results[i] = fn(item)
	}
	return results
}

// eachValue is each for a map.
func eachValue[A, R any](items map[string]A, fn func(A) R) map[string]R {
	results := make(map[string]R, len(items))
	for key, item := range items {
		results[key] = fn(item)
	}
	return results
}

func errorResults[A any](items []A, fn func(A) error) params.ErrorResults {
	return params.ErrorResults{Results: each(items, func(item A) params.ErrorResult {
		return params.ErrorResult{Error: facade.WireError(fn(item))}
	})}
}

func destroyResults[A any](items []A, fn func(A) (params.DestroyInfo, error)) params.DestroyResults {
	return params.DestroyResults{Results: each(items, func(item A) params.DestroyResult {
		info, err := fn(item)
		if err != nil {
			return params.DestroyResult{Error: facade.WireError(err)}
		}
		return params.DestroyResult{Info: &info}
	})}
}

func refuse(kind errors.ConstError, format string, args ...any) error {
	return errors.WithType(fmt.Errorf(format, args...), kind)
}

// feature is something that a request can ask for and Grigri lacks.
type feature struct {
	name  string
	asked bool
}

// refuseAny names the first of the features that is asked for.
func refuseAny(features ...feature) error {
	for _, f := range features {
		if f.asked {
			return refuse(errors.NotSupported, "this controller does not support %s", f.name)
		}
	}
	return nil
}

func branches(name string) feature { return feature{"branches", name != "" && name != "master"} }

func checkConstraints(cons constraints.Value) error {
	return refuseAny(
		feature{"constraints on spaces", cons.Spaces != nil && len(*cons.Spaces) > 0},
	)
}

// parseTag is parse, with an error that clients can tell apart.
func parseTag[T names.Tag](parse func(string) (T, error), text string) (T, error) {
	tag, err := parse(text)
	return tag, errors.WithType(err, errors.NotValid)
}

func unitEntities(units []string) []params.Entity {
	return each(units, func(name string) params.Entity { return params.Entity{Tag: names.NewUnitTag(name).String()} })
}

func removal(force bool, maxWait *time.Duration, dryRun bool) state.Removal {
	how := state.Removal{Force: force, MaxWait: state.DefaultMaxWait, DryRun: dryRun}
	if maxWait != nil {
		how.MaxWait = max(0, *maxWait)
	}
	return how
}

// baseText is empty for the zero Base.
func baseText(base params.Base) string {
	if base == (params.Base{}) {
		return ""
	}
	return base.Name + "@" + base.Channel
}

func wireBase(text string) params.Base {
	name, channel, _ := strings.Cut(text, "@")
	return params.Base{Name: name, Channel: channel}
}

func optionalTime(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}
