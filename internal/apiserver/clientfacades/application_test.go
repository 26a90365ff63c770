package clientfacades_test

import (
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

// modelSuite is connected to the hosted model.
type modelSuite struct{ facadeSuite }

var _ = gc.Suite(&modelSuite{})

func (s *modelSuite) SetUpTest(c *gc.C) { s.start(c, statetest.ModelUUID) }

func (s *modelSuite) TestDeployAsLibjujuDoes(c *gc.C) {
	statetest.AddCharm(c, s.Model, webCharm())
	s.expect(c, "MachineManager.AddMachines", `{"params":[{"base":{"name":"ubuntu","channel":"22.04"}}]}`, `"0"`, "machines", "0", "machine")
	s.expect(c, "Application.Deploy", `{"applications":[{
		"application":"site", "charm-url":"local:web-0", "channel":null, "num-units":2, "Force":null,
		"charm-origin":{"source":"local","architecture":"amd64","base":{"name":"ubuntu","channel":"22.04/stable"},"revision":null},
		"config-yaml":"site: {port: '8080', debug: 'True', trust: 'True'}", "config":{"port":"9007199254740993"},
		"constraints":{"mem":1024,"arch":null}, "placement":[{"scope":"#","directive":"0"}],
		"storage":null, "devices":null, "resources":{}, "endpoint-bindings":{"":"alpha"}, "attach-storage":[]}]}`, done)

	s.expect(c, "Application.Get", `{"application":"site","branch":"master"}`, `{
		"application":"site", "charm":"web", "channel":"", "base":{"name":"ubuntu","channel":"22.04"}, "constraints":{"mem":1024},
		"endpoint-bindings":{"":"alpha","db":"alpha","juju-info":"alpha","ring":"alpha"},
		"config":{
			"port":{"type":"int","description":"The port.","source":"user","value":9007199254740993,"default":80},
			"debug":{"type":"boolean","description":"","source":"user","value":true,"default":false},
			"title":{"type":"string","description":"","source":"unset"}},
		"application-config":{"trust":{"type":"boolean","source":"user","value":true,"default":false,
			"description":"Whether the application may use the cloud's credentials."}}}`)
	response, err := s.call("Application.Get", `{"application":"site"}`)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(string(response), jc.Contains, "9007199254740993")

	units := s.overview(c).Applications[0].Units
	c.Assert(units, gc.HasLen, 2)
	c.Check([]string{units[0].MachineID, units[1].MachineID}, jc.DeepEquals, []string{"0", ""})
}

func (s *modelSuite) TestRefusedDeployChangesNothing(c *gc.C) {
	statetest.AddCharm(c, s.Model, webCharm())
	const noble = `"charm-origin":{"base":{"name":"ubuntu","channel":"24.04"}}`
	request := func(fields string) string {
		return `{"applications":[{"charm-url":"local:web-0","num-units":1,` + fields + `}]}`
	}
	for fields, pattern := range map[string]string{
		`"charm-url":"local:other-0"`:                    `not found: cannot deploy .*`,
		`"config":{"colour":"red"}`:                      `.*: cannot deploy "web": .*colour.*`,
		`"config":{"port":"eighty"}`:                     `not valid: .*port.*`,
		`"config-yaml":"other: {port: 1}"`:               `not valid: .*no settings found for "web".*`,
		`"config-yaml":"web: ["`:                         `not valid: .*`,
		`"constraints":{"mem":-50}`:                      `bad request: cannot parse .*`,
		`"constraints":{"container":"lxd"}`:              `not supported: .*cannot hold containers\n.*`,
		`"storage":{"data":{"Size":1}}`:                  `not found: .*no store called "data".*`,
		`"devices":{"gpu":{}}`:                           `not supported: .*devices`,
		`"resources":{"a":"b"}`:                          `.*resource "a" not found: the charm has no resources`,
		`"endpoint-bindings":{"db":"dmz"}`:               `not found: .*"(db|dmz)" not found(?s:.*)`,
		`"policy":"new"`:                                 `not supported: .*policies`,
		`"charm-origin":{"source":"charm-hub"}`:          `not supported: .*charm-hub`,
		`"placement":[{"scope":"lxd"}]`:                  `not supported: .*cannot hold containers\n.*`,
		`"placement":[{"scope":"x","directive":"zone"}]`: `not supported: .*"zone"`,
		`"placement":[{"scope":"#","directive":"a"}]`:    `not valid: .*"a" is not a machine id`,
		`"placement":[{"scope":"#","directive":"7"}]`:    `not found: .*machine 7 not found`,
		`"charm-origin":{"architecture":"arm64"}`:        `incompatible base: .*is for amd64, not arm64.*`,
		noble: `incompatible base: .*is for ubuntu@22.04, not ubuntu@24.04.*--force.*`,
	} {
		s.refused(c, "Application.Deploy", request(fields), pattern)
	}
	c.Check(s.overview(c).Applications, gc.HasLen, 0)
	s.expect(c, "Application.Deploy", request(noble+`,"Force":true`), done)
	s.refused(c, "Application.Deploy", request(`"application":"web"`), "already exists: .*")
}

func (s *modelSuite) TestConfig(c *gc.C) {
	s.Deploy(c, webCharm(), 0)
	value := func(section, key, want string) {
		s.expect(c, "Application.Get", `{"application":"web"}`, want, section, key, "value")
	}
	s.expect(c, "Application.SetConfigs", `{"Args":[{"application":"web","config":{"title":"","port":"1","trust":"yes"}}]}`, done)
	value("config", "title", `""`)
	value("application-config", "trust", `true`)

	s.refused(c, "Application.SetConfigs", `{"Args":[{"application":"web","config":{"port":"2","debug":"maybe"}}]}`, `not valid: cannot configure "web": .*`)
	s.refused(c, "Application.SetConfigs", `{"Args":[{"application":"web","generation":"next"}]}`, `not supported: .*branches`)
	s.refused(c, "Application.UnsetApplicationsConfig", `{"Args":[{"application":"web","options":["port","colour"]}]}`, `.*colour.*`)
	s.refused(c, "Application.Get", `{"application":"db"}`, `not found: .*`)
	value("config", "port", `1`)

	s.expect(c, "Application.UnsetApplicationsConfig", `{"Args":[{"application":"web","options":["port","trust"]}]}`, done)
	value("config", "port", `80`)
	value("application-config", "trust", `false`)
}

func (s *modelSuite) TestAddAndRemoveUnits(c *gc.C) {
	s.Deploy(c, webCharm().With("manifest.yaml", ""), 1)
	s.expect(c, "Application.AddUnits", `{"application":"web","num-units":2,"placement":[null,{"scope":"#","directive":"0"}]}`, `{"units":["web/1","web/2"]}`)
	s.refused(c, "Application.AddUnits", `{"application":"web","num-units":1,"attach-storage":["x"]}`, `not valid: .*`)
	units := func() []state.UnitOverview { return s.overview(c).Applications[0].Units }
	c.Check(units()[2].MachineID, gc.Equals, "0")

	s.expect(c, "Application.DestroyUnit", `{"units":[{"unit-tag":"unit-web-0","dry-run":true}]}`, `{"results":[{"info":{}}]}`)
	c.Check(units()[0].Life, gc.Equals, life.Alive)
	// One bad item does not stop the next.
	s.expect(c, "Application.DestroyUnit", `{"units":[{"unit-tag":"web/0"},{"unit-tag":"unit-web-0"}]}`, `"not valid"`, "results", "0", "error", "code")
	c.Check(units()[0].Life, gc.Equals, life.Dying)

	s.expect(c, "Application.DestroyApplication", `{"applications":[{"application-tag":"application-web"}]}`,
		`{"results":[{"info":{"destroyed-units":[{"tag":"unit-web-0"},{"tag":"unit-web-1"},{"tag":"unit-web-2"}]}}]}`)
	c.Check(s.overview(c).Applications[0].Life, gc.Equals, life.Dying)
}

func (s *modelSuite) TestForceWaitsAMinuteUnlessTold(c *gc.C) {
	s.Deploy(c, dbCharm(), 2)
	s.expect(c, "Application.DestroyUnit", `{"units":[{"unit-tag":"unit-db-0","force":true,"max-wait":null},
		{"unit-tag":"unit-db-1","force":true,"max-wait":0}]}`, `{"results":[{"info":{}},{"info":{}}]}`)
	cleanups := statetest.Read(c, s.Model, state.ModelView.Cleanups)
	c.Assert(cleanups, gc.HasLen, 2)
	c.Check(cleanups[0].Target, gc.Equals, "db/1")
	c.Check(cleanups[1].Due.Sub(cleanups[0].Due), gc.Equals, time.Minute)
}

func (s *modelSuite) failHook(c *gc.C, unit string) {
	failed := &status.Info{Status: status.Error, Message: `hook failed: "install"`, Data: map[string]string{"hook": "install"}}
	c.Assert(s.Model.UpdateUnit(s.ctx, unit, agentapi.UnitUpdate{Agent: failed}), jc.ErrorIsNil)
}

func (s *modelSuite) TestResolve(c *gc.C) {
	s.Deploy(c, dbCharm(), 2)
	s.failHook(c, "db/1")
	s.refused(c, "Application.ResolveUnitErrors", `{"tags":{"entities":[{"tag":"unit-db-0"}]}}`, `.*not in an error state`)
	s.refused(c, "Application.ResolveUnitErrors", `{"all":true,"tags":{"entities":[{"tag":"unit-db-1"}]}}`, `bad request: .*`)
	s.expect(c, "Application.ResolveUnitErrors", `{"tags":{"entities":[{"tag":"unit-db-1"}]}}`, done)
	s.expect(c, "Application.ResolveUnitErrors", `{"all":true,"retry":true}`, done)
	unit := s.overview(c).Applications[0].Units[1]
	c.Check(unit.ResolvedSerial, gc.Equals, int64(2))
	c.Check(unit.ResolvedRetry, jc.IsTrue)
}

func (s *modelSuite) TestRelations(c *gc.C) {
	s.Deploy(c, webCharm(), 0)
	s.Deploy(c, dbCharm(), 0)
	const pair = `{"endpoints":["web","db:server"]}`
	const related = `{"endpoints":{
		"web":{"name":"db","role":"requirer","interface":"sql","optional":false,"limit":1,"scope":"global"},
		"db":{"name":"server","role":"provider","interface":"sql","optional":false,"limit":0,"scope":"global"}}}`
	s.refused(c, "Application.AddRelation", `{"endpoints":["web"]}`, `not valid: .*two endpoints, not 1`)
	s.refused(c, "Application.AddRelation", `{"endpoints":["web","db"],"via-cidrs":["10.0.0.0/8"]}`, `not supported: .*`)
	s.expect(c, "Application.AddRelation", pair, related)
	s.refused(c, "Application.AddRelation", pair, `already exists: .*relation already exists`)
	s.expect(c, "Application.DestroyRelation", pair, `{}`)
	s.refused(c, "Application.DestroyRelation", pair, `not found: .*`)

	s.expect(c, "Application.AddRelation", pair, related)
	// No id is not id 0.
	s.refused(c, "Application.DestroyRelation", `{"relation-id":null}`, `not valid: .*two endpoints, not 0`)
	s.expect(c, "Application.DestroyRelation", `{"relation-id":2}`, `{}`)
	c.Check(s.overview(c).Relations, gc.HasLen, 1)
}

func (s *modelSuite) TestMachines(c *gc.C) {
	s.Deploy(c, dbCharm(), 1)
	for _, fields := range []string{
		`"container-type":"lxd"`, `"disks":[{}]`, `"jobs":["JobManageModel"]`, `"placement":{"scope":"x","directive":"zone=a"}`,
	} {
		s.refused(c, "MachineManager.AddMachines", `{"params":[{`+fields+`}]}`, `not supported: cannot add a machine: .*(\n.*)?`)
	}
	s.expect(c, "MachineManager.AddMachines", `{"params":[{"jobs":["JobHostUnits"],"base":null,"placement":null,"disks":null},
		{"base":{"name":"ubuntu","channel":"22.04"},"constraints":{"cores":2}}]}`, `{"machines":[{"machine":"1"},{"machine":"2"}]}`)
	added := s.overview(c).Machines[2]
	c.Check(added.Base+" "+added.Constraints.String(), gc.Equals, "ubuntu@22.04 cores=2")

	const remove = "MachineManager.DestroyMachineWithParams"
	s.refused(c, remove, `{"machine-tags":["machine-0"]}`, `machine has assigned units: cannot remove machine 0: it hosts unit db/0.*`)
	s.expect(c, remove, `{"machine-tags":["machine-0"],"force":true}`, `{"results":[{"info":{"machine-id":"0","destroyed-units":[{"tag":"unit-db-0"}]}}]}`)
	c.Check(s.overview(c).Machines[0].Life, gc.Equals, life.Dying)
}

func (s *modelSuite) TestCharms(c *gc.C) {
	s.expect(c, "Charms.List", `{}`, `{"charm-urls":[]}`)
	statetest.AddCharm(c, s.Model, webCharm().With("actions.yaml", "ping: {description: Ping it.}"))
	statetest.AddCharm(c, s.Model, dbCharm())
	s.expect(c, "Charms.List", `{"names":["web"]}`, `{"charm-urls":["local:web-0"]}`)
	const web = `{"url":"local:web-0"}`
	s.expect(c, "Charms.CharmInfo", web, `{"type":"int","description":"The port.","default":80}`, "config", "port")
	s.expect(c, "Charms.CharmInfo", web, `"peer"`, "meta", "peers", "ring", "role")
	s.expect(c, "Charms.CharmInfo", web, `"Ping it."`, "actions", "specs", "ping", "description")
	s.expect(c, "Charms.CharmInfo", web, `{"bases":[{"name":"ubuntu","channel":"22.04","architectures":["amd64"]}]}`, "manifest")
}

func (s *modelSuite) TestModelConfig(c *gc.C) {
	shows := func(key, want string) { s.expect(c, "ModelConfig.ModelGet", `null`, want, "config", key) }
	const interval = "update-status-hook-interval"
	shows("name", `{"value":"default","source":"model"}`)
	s.expect(c, "ModelConfig.ModelSet", `{"config":{"name":"default","`+interval+`":"1m","allow-unconfined":"yes","own":{"a":[1]}}}`, `{}`)
	shows("allow-unconfined", `{"value":true,"source":"model"}`)
	shows("own", `{"value":{"a":[1]},"source":"model"}`)

	s.refused(c, "ModelConfig.ModelSet", `{"config":{"name":["other"],"`+interval+`":"2m"}}`, `not valid: .*name.*`)
	shows(interval, `{"value":"1m","source":"model"}`)
	s.expect(c, "ModelConfig.ModelUnset", `{"keys":["`+interval+`"]}`, `{}`)
	shows(interval, `{"value":"5m","source":"default"}`)
	s.expect(c, "ModelConfig.GetModelConstraints", `null`, `{"constraints":{}}`)
}
