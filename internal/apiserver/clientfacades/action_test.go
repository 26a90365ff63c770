package clientfacades_test

import (
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type actionSuite struct{ facadeSuite }

var _ = gc.Suite(&actionSuite{})

func (s *actionSuite) SetUpTest(c *gc.C) {
	s.start(c, statetest.ModelUUID)
	s.Deploy(c, webCharm().With("actions.yaml", "reload: {params: {hard: {type: boolean, default: false}}}"), 1)
}

const reload = `{"actions":[{"receiver":"unit-web-0","name":"reload"}]}`

func (s *actionSuite) TestPendingTaskSaysWhatItWaitsFor(c *gc.C) {
	s.expect(c, "Action.EnqueueOperation", reload, `"operation-1"`, "operation")
	s.expect(c, "Action.Actions", `{"entities":[{"tag":"action-2"},{"tag":"action-1"}]}`, `{"results":[{
		"action":{"tag":"action-2","receiver":"unit-web-0","name":"reload","parameters":{"hard":false},"parallel":false,"execution-group":""},
		"enqueued":`+now+`,"status":"pending","message":"waiting for the agent of unit web/0 to connect"
	},{"error":{"code":"not found","message":"task \"1\" not found"}}]}`)
}

func (s *actionSuite) TestListOperations(c *gc.C) {
	s.expect(c, "Action.EnqueueOperation", reload, `"operation-1"`, "operation")
	s.expect(c, "Action.RunOnAllMachines", `{"commands":"true"}`, `"operation-3"`, "operation")
	s.expect(c, "Action.Run", `{"commands":"true","units":["web/0"]}`, `"operation-5"`, "operation")
	s.expect(c, "Action.Cancel", `{"entities":[{"tag":"action-6"}]}`, `"cancelled"`, "results", "0", "status")
	for query, first := range map[string]string{
		`{}`: "1", `{"limit":1}`: "5", `{"limit":1,"offset":1}`: "3", `{"machines":["0"]}`: "3", `{"status":["cancelled"]}`: "5",
		`{"applications":["web"],"actions":["juju-exec"]}`: "5",
	} {
		s.expect(c, "Action.ListOperations", query, `"operation-`+first+`"`, "results", "0", "operation")
	}
	s.expect(c, "Action.ListOperations", `{"limit":2}`, `true`, "truncated")
}

func (s *actionSuite) TestWriterMayRunActionsButNoScript(c *gc.C) {
	s.conn = s.Open(c, s.Info(statetest.ModelUUID, s.AddUser(c, "writer", statetest.ModelUUID, state.WriteAccess)))
	s.expect(c, "Action.EnqueueOperation", reload, `"operation-1"`, "operation")
	s.refused(c, "Action.EnqueueOperation", `{"actions":[{"receiver":"unit-web-0","name":"juju-exec","parameters":{"command":"id"}}]}`,
		"unauthorized access: permission denied")
}
