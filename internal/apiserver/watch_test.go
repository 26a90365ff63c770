package apiserver_test

import (
	"encoding/json"
	"fmt"

	"github.com/coder/websocket"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type watchSuite struct{ serverSuite }

var _ = gc.Suite(&watchSuite{})

// The frames are python-libjuju's, which spells the watcher's id "Id".
func (s *watchSuite) TestAMachinesRemovalFollowsTheReplyThatCausedIt(c *gc.C) {
	const next = `{"request-id":3,"type":"AllWatcher","version":3,"request":"Next","Id":"1","params":{}}`
	ws := s.dial(c, modelPath+"/api", nil)
	s.exchange(c, ws, loginFrame(s.Info(statetest.ModelUUID, admin)))
	started := s.exchange(c, ws, `{"request-id":2,"type":"Client","version":6,"request":"WatchAll","params":{}}`)
	c.Assert(string(started.Response), gc.Equals, `{"watcher-id":"1"}`)

	for range 10 {
		machine, err := s.Model.AddMachine(s.ctx, state.MachineArgs{})
		c.Assert(err, jc.ErrorIsNil)
		c.Assert(string(s.exchange(c, ws, next).Response), jc.Contains, `["machine","change",`)

		// The machines that do not exist put off the reply.
		tags, err := json.Marshal([]string{"machine-" + machine.ID, "machine-97", "machine-98", "machine-99"})
		c.Assert(err, jc.ErrorIsNil)
		c.Assert(ws.Write(s.ctx, websocket.MessageText, []byte(next)), jc.ErrorIsNil)
		first := s.exchange(c, ws, fmt.Sprintf(
			`{"request-id":4,"type":"MachineManager","version":10,"request":"DestroyMachineWithParams","params":{"machine-tags":%s}}`, tags))
		c.Assert(string(first.Response), jc.HasPrefix, `{"results":`)
		_, second, err := ws.Read(s.ctx)
		c.Assert(err, jc.ErrorIsNil)
		c.Assert(string(second), jc.Contains, `"deltas":[["machine",`)
	}
}
