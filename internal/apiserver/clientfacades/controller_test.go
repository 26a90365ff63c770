package clientfacades_test

import (
	"encoding/json"
	"strconv"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/sshkeys/sshkeystest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

// controllerSuite is connected to the controller.
type controllerSuite struct{ facadeSuite }

var _ = gc.Suite(&controllerSuite{})

func (s *controllerSuite) SetUpTest(c *gc.C) { s.start(c, "") }

func entities(tag string) string { return `{"entities":[{"tag":` + tag + `}]}` }

func (s *controllerSuite) TestCreateModel(c *gc.C) {
	for fields, pattern := range map[string]string{
		`"name":"default"`:                                 `already exists: .*`,
		`"name":"Bad Name"`:                                `not valid: .*`,
		`"owner-tag":"user-alice"`:                         `not found: .*alice.*`,
		`"cloud-tag":"cloud-aws"`:                          `not found: .*"aws" not found: this controller has cloud local`,
		`"region":"north"`:                                 `not found: .*no region "north".*`,
		`"credential":"x"`:                                 `not valid: .*`,
		`"config":{"update-status-hook-interval":"often"}`: `not valid: .*`,
	} {
		s.refused(c, "ModelManager.CreateModel", `{"name":"dev",`+fields+`}`, pattern)
	}
	response, err := s.call("ModelManager.CreateModel", `{"name":"dev","owner-tag":"user-admin","cloud-tag":"cloud-local",
		"config":{"authorized-keys":"`+sshkeystest.One+`","default-base":"ubuntu@22.04"},"credential":null,"region":null}`)
	c.Assert(err, jc.ErrorIsNil)
	var info params.ModelInfo
	c.Assert(json.Unmarshal(response, &info), jc.ErrorIsNil)
	c.Check(string(response), jc.JSONEquals, json.RawMessage(`{
		"name":"dev", "uuid":"`+info.UUID+`", "type":"iaas", "owner-tag":"user-admin", "controller-uuid":"`+statetest.ControllerUUID+`",
		"is-controller":false, "provider-type":"local", "cloud-tag":"cloud-local", "life":"alive", "default-base":"ubuntu@22.04", "default-series":"jammy",
		"status":{"status":"available","info":"","since":`+now+`}, "agent-version":"`+version.Current().String()+`", "machines":[],
		"users":[{"model-tag":"model-`+info.UUID+`","user":"admin","display-name":"admin","access":"admin","last-connection":`+now+`}]}`))
	s.expect(c, "Controller.AllModels", `null`, `{"model":{"name":"dev","uuid":"`+info.UUID+`","type":"iaas","owner-tag":"user-admin"}}`, "user-models", "2")
}

func (s *controllerSuite) TestDestroyModel(c *gc.C) {
	s.Deploy(c, dbCharm(), 2)
	s.expect(c, "ModelManager.ListModelSummaries", `{"user-tag":"user-admin"}`,
		`[{"entity":"machines","count":2},{"entity":"units","count":2}]`, "results", "1", "result", "counts")
	s.refused(c, "ModelManager.DestroyModels", `{"models":[{"model-tag":`+controllerModelTag+`}]}`, `forbidden: .*destroy-controller.*`)
	s.expect(c, "ModelManager.DestroyModels", `{"models":[{"model-tag":`+modelTag+`,"force":null,"max-wait":null}]}`, done)
	s.expect(c, "ModelManager.ModelInfo", entities(modelTag),
		`{"status":"destroying","info":"waiting for 1 application, 2 machines","since":`+now+`}`, "results", "0", "result", "status")
	s.refused(c, "ModelManager.ModelInfo", entities(`"model-`+statetest.ControllerUUID+`"`), `model not found: .*`)
}

func (s *controllerSuite) TestUsersReachOnlyTheirModels(c *gc.C) {
	s.conn = s.Open(c, s.Info("", s.AddUser(c, "bob", statetest.ModelUUID, state.WriteAccess)))
	const denied = "unauthorized access: permission denied"
	s.refused(c, "ModelManager.ModelInfo", entities(controllerModelTag), denied)
	s.refused(c, "Controller.ControllerAPIInfoForModels", entities(controllerModelTag), denied)
	s.refused(c, "ModelManager.DestroyModels", `{"models":[{"model-tag":`+modelTag+`}]}`, denied)
	s.refused(c, "ModelManager.ListModels", `{"tag":"user-admin"}`, denied)
	s.refused(c, "ModelManager.ListModelSummaries", `{"user-tag":"user-admin"}`, denied)

	s.expect(c, "ModelManager.ListModels", `{"tag":"user-bob"}`,
		`{"user-models":[{"model":{"name":"default","uuid":"`+statetest.ModelUUID+`","type":"iaas","owner-tag":"user-admin"}}]}`)
	s.expect(c, "ModelManager.ListModelSummaries", `{"user-tag":"user-bob","all":true}`, `"write"`, "results", "0", "result", "user-access")
	s.expect(c, "ModelManager.ModelInfo", entities(modelTag),
		`[{"model-tag":`+modelTag+`,"user":"bob","display-name":"","access":"write","last-connection":`+now+`}]`, "results", "0", "result", "users")
}

func (s *controllerSuite) TestControllerAndCloudFacts(c *gc.C) {
	caCert := strconv.Quote(s.CACert)
	s.expect(c, "Controller.ControllerConfig", `null`, `{"config":{"controller-name":"test","controller-uuid":"`+statetest.ControllerUUID+`",
		"api-port":17070,"state-port":37017,"max-debug-log-duration":"0s","model-logs-size":"256M","max-logs-size":"4G","max-logs-age":"72h",
		"model-secrets-size":"64M","model-unit-state-size":"128M","prune-txn-interval":"5m","public-dns-address":"","ca-cert":`+caCert+`}}`)
	s.expect(c, "Controller.ControllerAPIInfoForModels", entities(modelTag), `{"results":[{"addresses":["`+s.Addr+`"],"cacert":`+caCert+`}]}`)
	s.expect(c, "ModelConfig.ModelGet", `null`, `"controller"`, "config", "name", "value")

	const local = `{"type":"local","auth-types":["empty"],"is-controller-cloud":true}`
	s.expect(c, "Cloud.Clouds", `null`, `{"clouds":{"cloud-local":`+local+`}}`)
	s.expect(c, "Cloud.Cloud", entities(`"cloud-local"`), `{"results":[{"cloud":`+local+`}]}`)
	s.refused(c, "Cloud.Cloud", entities(`"cloud-aws"`), `not found: .*`)
}

func (s *controllerSuite) TestDestroyController(c *gc.C) {
	s.Deploy(c, dbCharm(), 0)
	s.refused(c, "Controller.DestroyController", `{}`, `controller has hosted models: .*`)
	c.Check(s.overview(c).Model.Life, gc.Equals, life.Alive)
	s.expect(c, "Controller.DestroyController", `{"destroy-models":true}`, `{}`)
	c.Check(s.overview(c).Model.Life, gc.Equals, life.Dying)
}
