package clientfacades_test

import (
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

const aCloud = `{"name":"aaa","cloud":{"type":"manual","config":{"http-proxy":"http://me:hush@proxy.invalid"}}}`

func credentialFor(tag string) string {
	return `{"credentials":[{"tag":"` + tag + `","credential":{"auth-type":"userpass","attrs":{"username":"me","password":"hush"}}}]}`
}

func (s *controllerSuite) TestTheControllersOwnCloudComesFirst(c *gc.C) {
	s.expect(c, "Cloud.AddCloud", aCloud, `{}`)
	response, err := s.call("Cloud.Clouds", `null`)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(string(response), gc.Matches, `\{"clouds":\{"cloud-local":.*"cloud-aaa":.*`)
}

func (s *controllerSuite) TestCloudsThatAreRefused(c *gc.C) {
	for args, pattern := range map[string]string{
		`{"name":"local","cloud":{"type":"manual"}}`:                                        `already exists: .*`,
		`{"name":"a/b","cloud":{"type":"manual"}}`:                                          `not valid: .*`,
		`{"name":"a","cloud":{}}`:                                                           `not valid: .*no type.*`,
		`{"name":"a","cloud":{"type":"x","regions":[{"name":"r"},{"name":"r"}]}}`:           `not valid: .*name of its own.*`,
		`{"name":"a","cloud":{"type":"x","config":{"logging-config":"x=y"}}}`:               `not valid: .*logging-config.*`,
		`{"name":"a","cloud":{"type":"x","endpoint":"` + strings.Repeat("x", 1<<18) + `"}}`: `quota limit exceeded: .*`,
	} {
		s.refused(c, "Cloud.AddCloud", args, pattern)
	}
	c.Check(statetest.Read(c, s.Model, state.ModelView.Clouds), gc.HasLen, 1)
}

func (s *controllerSuite) TestRemovingACloudLeavesNothingOfIt(c *gc.C) {
	s.expect(c, "Cloud.AddCloud", aCloud, `{}`)
	s.expect(c, "Cloud.UpdateCredentialsCheckModels", credentialFor("cloudcred-aaa_admin_ops"), `{"results":[{"tag":"cloudcred-aaa_admin_ops"}]}`)
	s.expect(c, "ModelManager.SetModelDefaults", `{"config":[{"cloud-tag":"cloud-aaa","config":{"enable-os-upgrade":false}}]}`, done)
	s.expect(c, "ModelManager.UnsetModelDefaults", `{"keys":[{"cloud-tag":"cloud-aaa","keys":["http-proxy"]}]}`, done)
	s.expect(c, "ModelManager.ModelDefaultsForClouds", entities(`"cloud-aaa"`), `{"default":""}`, "results", "0", "config", "http-proxy")
	s.expect(c, "Cloud.RemoveClouds", entities(`"cloud-aaa"`), done)

	s.expect(c, "Cloud.AddCloud", aCloud, `{}`)
	s.expect(c, "Cloud.CredentialContents", `{}`, `{"results":[]}`)
	s.expect(c, "ModelManager.ModelDefaultsForClouds", entities(`"cloud-aaa"`), `{"default":true}`, "results", "0", "config", "enable-os-upgrade")
}

func (s *controllerSuite) TestCredentialsAreTheirOwnersAlone(c *gc.C) {
	const tag, denied = "cloudcred-local_admin_ops", "unauthorized access: permission denied"
	s.expect(c, "Cloud.AddCloud", aCloud, `{}`)
	s.expect(c, "Cloud.UpdateCredentialsCheckModels", credentialFor(tag), `{"results":[{"tag":"`+tag+`"}]}`)
	s.expect(c, "Cloud.CredentialContents", `{}`, `{"username":"me"}`, "results", "0", "result", "content", "attrs")
	s.refused(c, "ModelManager.CreateModel", `{"name":"dev","cloud-tag":"cloud-aaa","credential":"`+tag+`"}`, `not valid: .*not for cloud "aaa"`)

	s.conn = s.Open(c, s.Info("", s.AddUser(c, "bob", statetest.ModelUUID, state.AdminAccess)))
	s.expect(c, "Cloud.CredentialContents", `{"include-secrets":true}`, `{"results":[]}`)
	s.expect(c, "Cloud.Cloud", entities(`"cloud-aaa"`), `{"results":[{"cloud":{"type":"manual"}}]}`)
	s.refused(c, "Cloud.UpdateCredentialsCheckModels", credentialFor(tag), denied)
	s.refused(c, "Cloud.RevokeCredentialsCheckModels", `{"credentials":[{"tag":"`+tag+`"}]}`, denied)
	s.refused(c, "ModelManager.ChangeModelCredential", `{"model-credentials":[{"model-tag":`+modelTag+`,"credential-tag":"`+tag+`"}]}`, denied)
	s.expect(c, "ModelManager.ModelStatus", entities(controllerModelTag), `"permission denied"`, "models", "0", "error", "message")
}

func (s *controllerSuite) TestCredentialsGoWithTheirUser(c *gc.C) {
	const tag = "cloudcred-local_bob_ops"
	s.AddUser(c, "bob", statetest.ModelUUID, state.AdminAccess)
	s.expect(c, "Cloud.UpdateCredentialsCheckModels", credentialFor(tag), `{"results":[{"tag":"`+tag+`"}]}`)
	s.expect(c, "ModelManager.ChangeModelCredential", `{"model-credentials":[{"model-tag":`+modelTag+`,"credential-tag":"`+tag+`"}]}`, done)
	c.Assert(s.State.RemoveUser(s.ctx, "bob"), jc.ErrorIsNil)
	c.Check(s.overview(c).Model.Credential, gc.Equals, "")
	s.refused(c, "Cloud.RevokeCredentialsCheckModels", `{"credentials":[{"tag":"`+tag+`"}]}`, `not found: .*`)
}

func (s *controllerSuite) TestATrustedUnitReadsTheModelsCredential(c *gc.C) {
	const tag = "cloudcred-local_admin_ops"
	s.Deploy(c, dbCharm(), 1)
	s.expect(c, "Cloud.UpdateCredentialsCheckModels", credentialFor(tag), `{"results":[{"tag":"`+tag+`"}]}`)
	s.expect(c, "ModelManager.ChangeModelCredential", `{"model-credentials":[{"model-tag":`+modelTag+`,"credential-tag":"`+tag+`"}]}`, done)
	s.conn = s.Admin(c, statetest.ModelUUID)
	s.expect(c, "Application.SetConfigs", `{"Args":[{"application":"db","config":{"trust":"true"}}]}`, done)
	spec, err := state.ReadModel(s.ctx, s.Model, func(v state.ModelView) (agentapi.CloudSpec, error) { return v.CloudSpec("db/0") })
	c.Assert(err, jc.ErrorIsNil)
	c.Check(spec.Credential, jc.DeepEquals, agentapi.CloudCredential{AuthType: "userpass", Attributes: map[string]string{"username": "me", "password": "hush"}})
}

func (s *controllerSuite) TestModelStatus(c *gc.C) {
	s.Deploy(c, dbCharm(), 2)
	for key, want := range map[string]string{
		"life": `"alive"`, "hosted-machine-count": "2", "application-count": "1", "unit-count": "2", "applications": `[{"name":"db"}]`,
	} {
		s.expect(c, "ModelManager.ModelStatus", entities(modelTag), want, "models", "0", key)
	}
	s.expect(c, "Controller.ModelStatus", entities(controllerModelTag), "0", "models", "0", "hosted-machine-count")
}
