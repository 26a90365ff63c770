package clientfacades_test

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type secretsSuite struct{ facadeSuite }

var _ = gc.Suite(&secretsSuite{})

func (s *secretsSuite) TestOnlyAnAdminSeesContentOrChecksum(c *gc.C) {
	s.start(c, statetest.ModelUUID)
	const list, reveal = `{"filter":{},"show-secrets":false}`, `{"filter":{"label":"login"},"show-secrets":true}`
	s.expect(c, "Secrets.ListSecrets", list, `{"results":[]}`)
	_, err := s.call("Secrets.CreateSecrets", `{"args":[{"label":"login","content":{"data":{"pin":"aGk="}}}]}`)
	c.Assert(err, jc.ErrorIsNil)
	s.expect(c, "Secrets.UpdateSecrets", `{"args":[{"existing-label":"login","description":"new","content":{"data":{}}}]}`, `{"results":[{}]}`)
	s.expect(c, "Secrets.ListSecrets", reveal, `{"data":{"pin":"aGk="}}`, "results", "0", "value")
	s.expect(c, "Secrets.ListSecrets", list, `[{"revision":1,"backend-name":"internal","create-time":`+now+`,"update-time":`+now+`}]`, "results", "0", "revisions")
	s.refused(c, "Secrets.CreateSecrets", `{"args":[{"label":"other"}]}`, ".*missing secret value.*")
	s.refused(c, "Secrets.CreateSecrets", `{"args":[{"content":{"data":{"X":"aGk="}}}]}`, ".*key not valid.*")
	s.refused(c, "Secrets.UpdateSecrets", `{"args":[{"existing-label":"login","rotate-policy":"daily"}]}`, ".*does not support rotation.*")

	s.conn = s.Open(c, s.Info(statetest.ModelUUID, s.AddUser(c, "writer", statetest.ModelUUID, state.WriteAccess)))
	s.expect(c, "Secrets.ListSecrets", list, `""`, "results", "0", "latest-revision-checksum")
	s.refused(c, "Secrets.ListSecrets", reveal, "unauthorized access: permission denied")
}

// python-libjuju's own tests count on it.
func (s *secretsSuite) TestRevokingFromAnUnknownApplicationSucceeds(c *gc.C) {
	s.start(c, statetest.ModelUUID)
	_, err := s.call("Secrets.CreateSecrets", `{"args":[{"label":"shop","content":{"data":{"token":"eA=="}}}]}`)
	c.Assert(err, jc.ErrorIsNil)
	s.expect(c, "Secrets.RevokeSecret", `{"label":"shop","applications":["absent"]}`, done)
	s.refused(c, "Secrets.RevokeSecret", `{"label":"shop","applications":["No Name"]}`, "not found: .*")
}
