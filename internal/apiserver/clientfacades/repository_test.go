package clientfacades_test

import (
	"encoding/json"
	"fmt"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/charmhub/hubtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

// repositorySuite makes python-libjuju's calls for Charmhub, bundles and annotations, with its nulls.
type repositorySuite struct {
	facadeSuite
	hub *hubtest.Server
}

var _ = gc.Suite(&repositorySuite{})

const jammyOrigin = `{"source":"charm-hub","type":null,"architecture":"amd64","track":"14","risk":"stable","branch":null,"revision":null,` +
	`"base":{"name":"ubuntu","channel":"22.04/stable"}}`

func (s *repositorySuite) SetUpTest(c *gc.C) {
	s.start(c, statetest.ModelUUID)
	s.hub = hubtest.Start()
	s.expect(c, "ModelConfig.ModelSet", `{"config":{"allow-unconfined":true,"charmhub-url":"`+s.hub.URL+`"}}`, `{}`)
	s.publish(c, 7)
}

func (s *repositorySuite) TearDownTest(c *gc.C) {
	s.hub.Close()
	s.facadeSuite.TearDownTest(c)
}

func (s *repositorySuite) publish(c *gc.C, revision int) {
	archive := charmtest.New("db", "resources: {seed: {type: file, filename: seed}, keys: {type: file, filename: keys}}").
		With("manifest.yaml", "bases: [{name: ubuntu, channel: '22.04'}, {name: ubuntu, channel: '20.04'}]").
		With("README", fmt.Sprint(revision)).Bytes(c)
	s.hub.Publish(hubtest.Release{
		Name: "db", Channel: "14/stable", Ubuntu: "22.04", Revision: revision, Archive: archive, Resources: map[string]int{"seed": revision, "keys": 1},
	})
}

// runs checks an application's charm, channel, base, trust and resources' revisions.
func (s *repositorySuite) runs(c *gc.C, name, want string) {
	a, err := state.ReadModel(s.ctx, s.Model, func(v state.ModelView) (state.Application, error) { return v.Application(name) })
	c.Assert(err, jc.ErrorIsNil)
	c.Check(fmt.Sprintf("%s %s %s %t seed=%d keys=%d", a.CharmURL, a.Channel, a.Base, a.Trust, a.Resources["seed"].Revision, a.Resources["keys"].Revision), gc.Equals, want)
}

func (s *repositorySuite) TestResolveCharms(c *gc.C) {
	const request = `{"macaroon":null,"resolve":[{"reference":"ch:db","charm-origin":{"source":"charm-hub","architecture":"amd64",
		"track":null,"risk":"stable","revision":null,"base":{"name":null,"channel":null}}},{"reference":"local:db-0"},{"reference":"web"}]}`
	s.expect(c, "Charms.ResolveCharms", request, `"ch:amd64/db-7"`, "Results", "0", "url")
	s.expect(c, "Charms.ResolveCharms", request, `"14"`, "Results", "0", "charm-origin", "track")
	s.expect(c, "Charms.ResolveCharms", request, `["focal","jammy"]`, "Results", "0", "supported-series")
	s.expect(c, "Charms.ResolveCharms", request, `{"name":"ubuntu","channel":"22.04"}`, "Results", "0", "supported-bases", "1")
	s.expect(c, "Charms.ResolveCharms", request, `"not valid"`, "Results", "1", "error", "code")
	s.expect(c, "Charms.ResolveCharms", request, `"not found"`, "Results", "2", "error", "code")
	s.expect(c, "Charms.List", `{}`, `{"charm-urls":[]}`)
	c.Check(s.hub.Downloads(), gc.Equals, 1)
}

func (s *repositorySuite) TestDeployAndRefresh(c *gc.C) {
	s.expect(c, "Charms.AddCharm", `{"url":"ch:amd64/jammy/db-7","force":false,"charm-origin":`+jammyOrigin+`}`, `7`, "charm-origin", "revision")
	s.expect(c, "Application.DeployFromRepository", `{"Args":[{"CharmName":"ch:amd64/jammy/db-7","ApplicationName":"orders","ConfigYAML":"orders: {}",
		"Cons":null,"Devices":null,"Placement":null,"Storage":{},"Trust":true,"base":{"name":"ubuntu","channel":"22.04/stable"},
		"channel":null,"revision":7,"num-units":null,"resources":{"keys":"./keys.txt"}}]}`, `{"Errors":[],
		"Info":{"name":"orders","architecture":"amd64","base":{"name":"ubuntu","channel":"22.04"},"channel":"14/stable","revision":7},
		"PendingResourceUploads":[{"Name":"keys","Filename":"./keys.txt","Type":"file"}]}`, "Results", "0")
	s.runs(c, "orders", "ch:amd64/db-7 14/stable ubuntu@22.04 true seed=7 keys=0")
	c.Check(s.hub.Downloads(), gc.Equals, 2)

	s.publish(c, 8)
	s.expect(c, "Charms.ResolveCharms", `{"resolve":[{"reference":"ch:amd64/db-7","charm-origin":`+jammyOrigin+`}]}`, `"ch:amd64/db-8"`, "Results", "0", "url")
	s.expect(c, "Charms.AddCharm", `{"url":"ch:amd64/db-8","charm-origin":`+jammyOrigin+`}`, `8`, "charm-origin", "revision")
	reply, err := s.call("Resources.AddPendingResources", `{"tag":"application-orders","url":"ch:amd64/jammy/db-8","charm-origin":`+jammyOrigin+`,
		"resources":[{"name":"seed","origin":"store","revision":-1},{"name":"keys","origin":"store","revision":4}]}`)
	c.Assert(err, jc.ErrorIsNil)
	var pending params.AddPendingResourcesResult
	c.Assert(json.Unmarshal(reply, &pending), jc.ErrorIsNil)
	c.Assert(pending.PendingIDs, gc.HasLen, 2)
	s.expect(c, "Application.SetCharm", fmt.Sprintf(`{"application":"orders","charm-url":"ch:amd64/jammy/db-8","channel":null,
		"charm-origin":{"source":"charm-hub","track":"14","risk":"edge"},"resource-ids":{"seed":%q,"keys":%q}}`, pending.PendingIDs[0], pending.PendingIDs[1]), `{}`)
	s.runs(c, "orders", "ch:amd64/db-8 14/edge ubuntu@22.04 true seed=8 keys=4")
}

func (s *repositorySuite) TestARefusedOrRehearsedDeploymentChangesNothing(c *gc.C) {
	deploy := func(fields, want string, path ...string) {
		s.expect(c, "Application.DeployFromRepository", `{"Args":[{"CharmName":"db",`+fields+`}]}`, want, append([]string{"Results", "0", "Errors"}, path...)...)
	}
	deploy(`"DryRun":true`, `[]`)
	deploy(`"channel":"15/edge"`, `"not found"`, "0", "code")
	deploy(`"revision":3`, `"not found"`, "0", "code")
	deploy(`"resources":{"typo":"./file"}`, `"not found"`, "0", "code")
	deploy(`"Placement":[{"scope":"#","directive":"9"}]`, `"not found"`, "0", "code")
	s.expect(c, "Charms.List", `{}`, `{"charm-urls":[]}`)
}

func (s *repositorySuite) TestBundleChanges(c *gc.C) {
	request, err := json.Marshal(map[string]any{"bundleURL": nil, "yaml": `applications:
  db: {charm: db, channel: 14/stable, num_units: 2, to: ["lxd:0", new], resources: {seed: 3}, constraints: mem=1G}
  web: {charm: "local:jammy/web-0", num_units: 1, to: [0], options: {title: 1.10, port: }, resources: {site: "4"}}
machines: {0: {annotations: {rack: a}}}
relations: [["web:db", db]]
---
applications: {web: {expose: true}}`})
	c.Assert(err, jc.ErrorIsNil)
	const jammy, noble = `"series":"jammy","base":"ubuntu@22.04"`, `"series":"noble","base":"ubuntu@24.04"`
	const want = `{"changes":[
		{"id":"addCharm-0","method":"addCharm","requires":[],"args":{"charm":"ch:db","channel":"14/stable",` + noble + `}},
		{"id":"deploy-1","method":"deploy","requires":["addCharm-0"],
			"args":{"charm":"$addCharm-0","application":"db","channel":"14/stable","constraints":"mem=1024M","resources":{"seed":3},` + noble + `}},
		{"id":"addCharm-2","method":"addCharm","requires":["deploy-1"],"args":{"charm":"local:jammy/web-0",` + jammy + `}},
		{"id":"deploy-3","method":"deploy","requires":["addCharm-2"],"args":{"charm":"$addCharm-2","application":"web","options":{"title":"1.10"},` + jammy + `}},
		{"id":"expose-4","method":"expose","requires":["deploy-3"],"args":{"application":"$deploy-3","exposed-endpoints":{"":{}}}},
		{"id":"addRelation-5","method":"addRelation","requires":["expose-4"],"args":{"endpoint1":"$deploy-3:db","endpoint2":"$deploy-1"}},
		{"id":"addMachines-6","method":"addMachines","requires":["addRelation-5"],"args":{` + jammy + `}},
		{"id":"setAnnotations-7","method":"setAnnotations","requires":["addMachines-6"],
			"args":{"id":"$addMachines-6","entity-type":"machine","annotations":{"rack":"a"}}},
		{"id":"addMachines-8","method":"addMachines","requires":["setAnnotations-7"],
			"args":{"container-type":"lxd","parent-id":"$addMachines-6","constraints":"mem=1024M",` + noble + `}},
		{"id":"addUnit-9","method":"addUnit","requires":["addMachines-8"],"args":{"application":"$deploy-1","to":"$addMachines-8"}},
		{"id":"addUnit-10","method":"addUnit","requires":["addUnit-9"],"args":{"application":"$deploy-1"}},
		{"id":"addUnit-11","method":"addUnit","requires":["addUnit-10"],"args":{"application":"$deploy-3","to":"$addMachines-6"}}]}`
	s.expect(c, "Bundle.GetChangesMapArgs", string(request), want)
	s.conn = s.Admin(c, "")
	s.expect(c, "Bundle.GetChangesMapArgs", string(request), want)
}

func (s *repositorySuite) TestABundleCannotNameTheControllersFiles(c *gc.C) {
	for key, application := range map[string]string{
		"charm":         "charm: ./web",
		"options.a":     "options: {a: 'include-file://x'}",
		"annotations.a": "annotations: {a: 'include-base64://x'}",
		"resources.a":   "resources: {a: x}",
	} {
		s.expect(c, "Bundle.GetChangesMapArgs", `{"yaml":"applications: {web: {`+application+`}}"}`,
			`{"errors":["cannot read the bundle: bundle.yaml, line 1: applications.web.`+key+`: only a bundle on the client's disk can name a file"]}`)
	}
}

func (s *repositorySuite) TestAnnotations(c *gc.C) {
	s.Deploy(c, dbCharm(), 1)
	for _, tag := range []string{modelTag, `"application-db"`, `"unit-db-0"`, `"machine-0"`} {
		s.expect(c, "Annotations.Set", `{"annotations":[{"entity":`+tag+`,"annotations":{"a":"1","b":"2"}}]}`, done)
		s.expect(c, "Annotations.Set", `{"annotations":[{"entity":`+tag+`,"annotations":{"a":""}}]}`, done)
		s.expect(c, "Annotations.Get", `{"entities":[{"tag":`+tag+`}]}`, `{"results":[{"entity":`+tag+`,"annotations":{"b":"2"}}]}`)
	}
	s.refused(c, "Annotations.Set", `{"annotations":[{"entity":`+controllerModelTag+`}]}`, "not found: .*")
	s.refused(c, "Annotations.Set", `{"annotations":[{"entity":"user-admin"}]}`, "not supported: .*")
}

func (s *repositorySuite) TestAnEmptyNewNameKeepsASecretsName(c *gc.C) {
	_, err := s.call("Secrets.CreateSecrets", `{"args":[{"label":"token","description":"","content":{"data":{"key":"YQ=="}}}]}`)
	c.Assert(err, jc.ErrorIsNil)
	s.expect(c, "Secrets.UpdateSecrets", `{"args":[{"existing-label":"token","label":"","description":"","content":{"data":{"key":"Yg=="}}}]}`, done)
	s.expect(c, "Secrets.ListSecrets", `{"filter":null}`, `"token"`, "results", "0", "label")
}

func (s *repositorySuite) TestCharmInfoHasStorageAndBindings(c *gc.C) {
	statetest.AddCharm(c, s.Model, charmtest.New("vault", "storage: {data: {type: filesystem, minimum-size: 1G}}", "extra-bindings: {admin: }"))
	const vault = `{"url":"local:vault-0"}`
	s.expect(c, "Charms.CharmInfo", vault, `{"admin":"admin"}`, "meta", "extra-bindings")
	s.expect(c, "Charms.CharmInfo", vault, `{"name":"data","description":"","type":"filesystem","shared":false,"read-only":false,
		"count-min":1,"count-max":1,"minimum-size":1024}`, "meta", "storage", "data")
}
