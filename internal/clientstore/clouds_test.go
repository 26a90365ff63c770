package clientstore_test

import (
	"context"
	"fmt"
	"sync"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/clouddef"
)

func oneCredential(name string) clouddef.Credentials {
	return clouddef.Credentials{ByName: map[string]params.CloudCredential{name: {AuthType: "userpass", Attributes: map[string]string{"password": "0123"}}}}
}

func (s *storeSuite) TestJujusCloudsAndCredentialsSurvive(c *gc.C) {
	ctx := context.Background()
	theirs := map[string]string{
		"clouds.yaml":      "clouds:\n  lab:\n    type: maas\n    description: Ours\n    regions: {b: {}, a: {}}\n    config: {release: 22.10}\nother: 1\n",
		"credentials.yaml": "credentials:\n  lab:\n    default-region: b\n    key: {auth-type: oauth1, maas-oauth: 007}\n",
	}
	s.write(c, theirs)
	c.Assert(s.store.SetCloud(ctx, "rack", params.Cloud{Type: "manual"}), jc.ErrorIsNil)
	c.Assert(s.store.SetCredentials(ctx, "lab", oneCredential("mine")), jc.ErrorIsNil)
	credentials, err := s.store.Credentials()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(credentials["lab"].ByName["mine"], jc.DeepEquals, oneCredential("mine").ByName["mine"])

	c.Assert(s.store.RemoveCloud(ctx, "rack"), jc.ErrorIsNil)
	c.Assert(s.store.RemoveCredential(ctx, "lab", "mine"), jc.ErrorIsNil)
	c.Check(s.store.RemoveCredential(ctx, "lab", "default-region"), gc.ErrorMatches, ".* not found on this client")
	c.Check(s.contents(c), jc.DeepEquals, theirs)
}

func (s *storeSuite) TestACloudReadsBackAsItWasSaved(c *gc.C) {
	saved := params.Cloud{
		Type: "openstack", AuthTypes: []string{"userpass"}, Endpoint: "https://a.invalid", CACertificates: []string{"one\ntwo"}, SkipTLSVerify: true,
		Regions: []params.CloudRegion{{Name: "z"}, {Name: "1.10", IdentityEndpoint: "https://b.invalid"}},
		Config:  map[string]any{"release": "22.10"}, RegionConfig: map[string]map[string]any{"z": {"on": "no"}},
	}
	c.Assert(s.store.SetCloud(context.Background(), "lab", saved), jc.ErrorIsNil)
	clouds, err := s.store.Clouds()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(clouds, jc.DeepEquals, map[string]params.Cloud{"lab": saved})
}

func (s *storeSuite) TestABrokenCloudsFileStopsOnlyWhatNeedsIt(c *gc.C) {
	broken := map[string]string{"clouds.yaml": "clouds: [\n"}
	s.write(c, broken)
	c.Check(s.store.SetCloud(context.Background(), "rack", params.Cloud{Type: "manual"}), gc.ErrorMatches, `cannot read the client's clouds: .*clouds.yaml.*`)
	c.Check(s.read(c).ControllerNames(), gc.HasLen, 0)
	c.Check(s.contents(c), jc.DeepEquals, broken)
}

func (s *storeSuite) TestConcurrentCredentialsAllLast(c *gc.C) {
	var writers sync.WaitGroup
	for i := range 4 {
		writers.Go(func() {
			c.Check(s.store.SetCredentials(context.Background(), "lab", oneCredential(fmt.Sprint("c", i))), jc.ErrorIsNil)
		})
	}
	writers.Wait()
	credentials, err := s.store.Credentials()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(credentials["lab"].ByName, gc.HasLen, 4)
}

func (s *storeSuite) TestASecondNameComesAndGoesAlone(c *gc.C) {
	s.add(c, "dev")
	s.update(c, func(f *clientstore.Files) {
		second := controller("dev")
		second.Name, second.Cloud.Endpoint = "again", ""
		c.Assert(f.AddController(second), jc.ErrorIsNil)
	})
	s.update(c, func(f *clientstore.Files) { f.Unregister("again") })
	kept, err := s.read(c).Controller("dev")
	c.Assert(err, jc.ErrorIsNil)
	c.Check(kept, jc.DeepEquals, controller("dev"))
	c.Check(kept.CheckBootstrapped("destroy"), jc.ErrorIsNil)
}

func (s *storeSuite) TestTheKeyOutlastsAnUnregisteredController(c *gc.C) {
	s.add(c, "one")
	s.add(c, "two")
	s.update(c, func(f *clientstore.Files) { f.Unregister("one") })
	s.remove(c, "two")
	left := s.contents(c)
	c.Check(left, gc.HasLen, 2)
	c.Check(left["ssh/juju_id_rsa"], jc.Contains, "PRIVATE KEY")
}

func (s *storeSuite) TestRegisteringWithARealJujuDoesNotMakeItOurs(c *gc.C) {
	theirs := controller("prod")
	theirs.IsGrigri = false
	s.update(c, func(f *clientstore.Files) { c.Assert(f.AddController(theirs), jc.ErrorIsNil) })
	recorded, err := s.read(c).Controller("prod")
	c.Assert(err, jc.ErrorIsNil)
	c.Check(recorded.CheckGrigri("upgrade"), gc.NotNil)
}

func (s *storeSuite) TestTheGuardRefusesJujusControllers(c *gc.C) {
	s.write(c, jujuFiles())
	files := s.read(c)
	theirs, err := files.Controller(files.CurrentController())
	c.Assert(err, jc.ErrorIsNil)
	c.Check(theirs.CheckGrigri("upgrade"), gc.ErrorMatches, "cannot upgrade controller .*\nUse the client that did.")
	c.Check(errors.Is(theirs.CheckBootstrapped("destroy"), errors.Forbidden), jc.IsTrue)
}
