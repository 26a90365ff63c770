package controller

import (
	"fmt"
	"slices"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/store"
)

func (s *suite) TestPrunersFollowTheControllersConfig(c *gc.C) {
	c.Assert(s.bootstrap(c), jc.ErrorIsNil)
	s.start(c)
	kept := s.backend(c)
	large := strings.Repeat("x", 8<<10)
	c.Assert(kept.logs.Append(statetest.ModelUUID, slices.Repeat([]logstore.Record{{Entity: "machine-0", Message: large}}, 200)), jc.ErrorIsNil)
	for i := range 8 {
		c.Assert(kept.store.Update(s.ctx, func(tx *store.Tx) error {
			tx.PutBulk("churn", strings.Repeat(fmt.Sprint(i), 256<<10))
			return nil
		}), jc.ErrorIsNil)
	}
	stored := func() int64 { return kept.store.Report()["size"].(int64) }
	agenttest.Await(c, "the store to grow", func() bool { return stored() > 2<<20 })

	c.Assert(kept.state.UpdateControllerConfig(s.ctx, map[string]any{"max-logs-size": "2M", "prune-txn-interval": "1s"}), jc.ErrorIsNil)
	agenttest.Await(c, "one of two models' logs to fit half the total", func() bool { return kept.logs.Usage()[statetest.ModelUUID].Bytes <= 1<<20 })
	agenttest.Await(c, "the store to shrink", func() bool { return stored() < 1<<20 })
}
