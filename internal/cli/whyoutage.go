package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/doctor"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/provider/local"
)

// explainOutage says what the client can tell of a controller that cannot explain itself.
func explainOutage(controller clientstore.Controller, failure error, now time.Time) params.Explanation {
	cause := params.Cause{Kind: "unreachable-controller"}
	state := "does not answer, so no hook can run and nothing can change"
	if params.ErrCode(failure) == params.CodeNoQuorum {
		cause.Kind = "no-quorum"
		state = "has no quorum: it answers, but most of its machines are down or cut off"
	} else if errors.Is(failure, pki.ErrClock) {
		cause.Kind = "clock-skew"
		state = "has a clock that is years from this client's, which rules out its certificate"
	}
	cause.Chain = []params.CauseLink{{CauseEntity: params.CauseEntity{Kind: "controller", ID: controller.Name}, State: state}}
	cause.Error, _, _ = strings.Cut(failure.Error(), "\n")

	cause.Remedies = restartRemedies(controller)
	if cause.Kind == "clock-skew" {
		cause.Remedies = []params.Remedy{doctor.CompareClocks()}
	}
	if cause.Kind == "no-quorum" {
		cause.Remedies = slices.Insert(cause.Remedies, 0, params.Remedy{Advice: "To see which", Command: "grigri doctor"})
		cause.Remedies = append(cause.Remedies, params.Remedy{Advice: "If they are gone for good, carry on without them", Command: "grigri recover-controller"})
	}
	return params.Explanation{Time: now.UTC(), Causes: []params.Cause{cause}}
}

// restartRemedies says how to start the controller machines that are down.
func restartRemedies(controller clientstore.Controller) []params.Remedy {
	if controller.IsGrigri && controller.Cloud.Type == local.Type {
		return []params.Remedy{{Advice: "To start its machines", Command: "grigri local start"}}
	}
	return []params.Remedy{
		{Advice: "Check that these are up, and can be reached from here and from each other: " + strings.Join(controller.APIAddresses, ", ")},
		{Advice: "On one that is up, read /var/log/juju/machine-*.log, and restart the agent", Command: "sudo systemctl restart 'jujud-machine-*'"},
	}
}
