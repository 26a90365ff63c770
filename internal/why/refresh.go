package why

import (
	"fmt"
	"time"
)

// rollingRefreshes explains a refresh that waits for one of its units.
func rollingRefreshes(f *findings) {
	for _, application := range f.Applications {
		rollout, entity := application.Rollout, applicationEntity(application.Name)
		if rollout == nil || f.node(entity).leaving {
			continue
		}
		progress := fmt.Sprintf("has refreshed %d of %d units", rollout.Done, rollout.Total)
		if !rollout.Halted {
			f.waits(entity, progress+", and is "+rollout.Message, time.Time{}, unitEntity(rollout.Unit), modelEngine())
			continue
		}
		c := cause{kind: "halted-refresh", state: progress + ", and has halted"}
		c.Since, c.Error = f.unit[rollout.Unit].Workload.Since, rollout.Message
		c.remedies = []remedy{
			{advice: "The refresh goes on once " + rollout.Unit + " is active"},
			run("To return to the earlier charm", "grigri refresh --rollback "+application.Name),
		}
		f.root(entity, c)
	}
}
