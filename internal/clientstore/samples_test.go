package clientstore_test

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/formattest"
)

func (s *storeSuite) TestEveryReleasesFilesAreRead(c *gc.C) {
	for _, dir := range formattest.Copies(c, "client") {
		s.store.Dir = dir
		files := s.read(c)
		c.Check(files.CurrentController(), gc.Equals, "sample")
		c.Check(files.CurrentModel("sample"), gc.Equals, "admin/default")
		c.Check(files.Models("sample"), gc.HasLen, 2)
		known, err := files.Controller("sample")
		c.Assert(err, jc.ErrorIsNil)
		c.Check(known.IsGrigri, jc.IsTrue)
		c.Check(known.APIAddresses, gc.HasLen, 1)
		c.Check(known.CACert, jc.HasPrefix, "-----BEGIN CERTIFICATE-----")
		c.Check(known.Cloud.Endpoint, jc.HasPrefix, "/srv/juju/local/sample-")
		c.Check(known.Account.User+":"+known.Account.Password, gc.Matches, "admin:.+")

		clouds, err := s.store.Clouds()
		c.Assert(err, jc.ErrorIsNil)
		c.Check(clouds["rack"].Endpoint, gc.Equals, "ubuntu@192.0.2.5")
		credentials, err := s.store.Credentials()
		c.Assert(err, jc.ErrorIsNil)
		c.Check(credentials["rack"].ByName["ops"].Attributes["password"], gc.Equals, "sample")
	}
}
