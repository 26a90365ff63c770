package clientfacades_test

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/sshkeys/sshkeystest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type hostSuite struct{ facadeSuite }

var _ = gc.Suite(&hostSuite{})

func (s *hostSuite) SetUpTest(c *gc.C) { s.start(c, statetest.ModelUUID) }

func (s *hostSuite) TestKeyManager(c *gc.C) {
	const list = `{"entities":{"entities":[{"tag":` + modelTag + `}]},"mode":true}`
	s.expect(c, "KeyManager.AddKeys", `{"user":"admin","ssh-keys":["`+sshkeystest.One+` me","`+sshkeystest.Two+` juju-client-key"]}`, `{"results":[{},{}]}`)
	s.expect(c, "KeyManager.ListKeys", list, `{"results":[{"result":["`+sshkeystest.One+` me"]}]}`)
	s.refused(c, "KeyManager.AddKeys", `{"ssh-keys":["rubbish"]}`, "not valid: cannot add a key: this is not an SSH public key.*")
	s.expect(c, "KeyManager.DeleteKeys", `{"user":"admin","ssh-keys":["`+sshkeystest.OneMD5+`"]}`, done)
	s.expect(c, "KeyManager.ListKeys", list, done)
}

func (s *hostSuite) TestSSHClient(c *gc.C) {
	const unit = `{"entities":[{"tag":"unit-db-0"}]}`
	s.Deploy(c, dbCharm(), 1)
	address := `"` + statetest.Instance("0").Addresses[0].Value + `"`
	s.expect(c, "SSHClient.PublicAddress", unit, `{"results":[{"address":`+address+`}]}`)
	s.expect(c, "SSHClient.PrivateAddress", unit, `{"results":[{"address":`+address+`}]}`)
	s.expect(c, "SSHClient.AllAddresses", unit, `{"results":[{"addresses":[`+address+`]}]}`)
	s.expect(c, "SSHClient.Proxy", `null`, `{"use-proxy":false}`)
	s.refused(c, "SSHClient.PublicKeys", unit, "not yet available.*: machine 0 has not reported its host keys")
	s.refused(c, "SSHClient.PublicKeys", `{"entities":[{"tag":"user-admin"}]}`, "not valid: .* is neither a machine nor a unit")
	c.Check(s.Model.SetHostKeys(s.ctx, "0", []string{sshkeystest.One + "\n" + sshkeystest.Two}), gc.ErrorMatches, ".*want one SSH public key, got 2")
	c.Assert(s.Model.SetHostKeys(s.ctx, "0", []string{sshkeystest.One}), jc.ErrorIsNil)
	s.expect(c, "SSHClient.PublicKeys", unit, `{"results":[{"public-keys":["`+sshkeystest.One+`"]}]}`)
}

func (s *hostSuite) TestHostKeysGoWithTheirMachine(c *gc.C) {
	id := statetest.AddMachine(c, s.Model)
	c.Assert(s.Model.SetHostKeys(s.ctx, id, []string{sshkeystest.One}), jc.ErrorIsNil)
	_, err := s.Model.DestroyMachine(s.ctx, id, state.Removal{})
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(s.Model.EnsureMachineDead(s.ctx, id), jc.ErrorIsNil)
	c.Assert(s.Model.MarkMachineForRemoval(s.ctx, id), jc.ErrorIsNil)
	c.Assert(s.Model.RemoveMachine(s.ctx, id), jc.ErrorIsNil)
	c.Check(s.Model.SetHostKeys(s.ctx, id, []string{sshkeystest.One}), gc.ErrorMatches, ".*machine 0 not found")
	c.Check(statetest.Read(c, s.Model, func(v state.ModelView) []string { return v.HostKeys(id) }), gc.HasLen, 0)
}
