package model

import (
	"io"
	"slices"
	"strings"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
)

type manifoldsSuite struct{}

var _ = gc.Suite(manifoldsSuite{})

func (manifoldsSuite) TestInputsAndGating(c *gc.C) {
	env := common.Env{Agent: agent.New(agent.Config{}), Clock: clock.WallClock, Logs: common.NewLogs(io.Discard)}
	set := manifolds(env, nil, nil)
	c.Check(dependency.CheckInputs(set), jc.ErrorIsNil)
	c.Check(dependency.Validate(set), jc.ErrorIsNil)

	inputs := map[string]string{}
	for name, manifold := range set {
		inputs[name] = strings.Join(slices.Sorted(slices.Values(manifold.Inputs)), " ")
	}
	c.Check(inputs, jc.DeepEquals, map[string]string{
		"agent":                   "",
		"clock":                   "",
		"api-config-watcher":      "agent",
		"api-caller":              "agent api-config-watcher",
		"failure-reporter":        "api-caller is-responsible-flag",
		"engine-reporter":         "api-caller",
		"not-dead-flag":           "api-caller",
		"not-alive-flag":          "api-caller",
		"is-responsible-flag":     "api-caller",
		"environ-tracker":         "agent api-caller is-responsible-flag migration-inactive-flag",
		"migration-fortress":      "is-responsible-flag not-dead-flag",
		"migration-inactive-flag": "api-caller",
		"migration-master":        "api-caller is-responsible-flag migration-fortress not-dead-flag",
		"compute-provisioner":     "agent api-caller clock environ-tracker is-responsible-flag migration-fortress migration-inactive-flag not-dead-flag spaces-imported-flag",
		"instance-poller":         "agent api-caller clock environ-tracker is-responsible-flag migration-fortress migration-inactive-flag not-dead-flag",
		"storage-provisioner":     "api-caller environ-tracker is-responsible-flag migration-fortress migration-inactive-flag not-dead-flag",
		"unit-assigner":           "api-caller clock is-responsible-flag migration-fortress migration-inactive-flag not-dead-flag",
		"application-scaler":      "api-caller clock is-responsible-flag migration-fortress migration-inactive-flag not-dead-flag",
		"state-cleaner":           "api-caller clock is-responsible-flag migration-fortress migration-inactive-flag not-dead-flag",
		"rolling-refresher":       "api-caller clock is-responsible-flag migration-fortress migration-inactive-flag not-dead-flag",
		"machine-undertaker":      "api-caller is-responsible-flag migration-fortress migration-inactive-flag not-dead-flag",
		"action-pruner":           "api-caller clock is-responsible-flag migration-fortress migration-inactive-flag not-dead-flag",
		"undertaker":              "api-caller environ-tracker is-responsible-flag not-alive-flag",

		"charm-revision-updater": "api-caller clock is-responsible-flag migration-fortress migration-inactive-flag not-dead-flag",
		"image-metadata-updater": "api-caller clock environ-tracker is-responsible-flag migration-fortress migration-inactive-flag not-dead-flag",
		"status-history-pruner":  "api-caller clock is-responsible-flag migration-fortress migration-inactive-flag not-dead-flag",

		"metric-worker": "api-caller clock is-responsible-flag migration-fortress migration-inactive-flag not-dead-flag",

		"spaces-imported-gate": "",
		"spaces-imported-flag": "spaces-imported-gate",
		"space-importer":       "api-caller environ-tracker is-responsible-flag migration-fortress migration-inactive-flag not-dead-flag spaces-imported-gate",
		"firewaller":           "api-caller clock is-responsible-flag migration-fortress migration-inactive-flag not-dead-flag",
	})
}
