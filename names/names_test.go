package names_test

import (
	"fmt"
	"strings"
	"testing"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/names"
)

func Test(t *testing.T) { gc.TestingT(t) }

type namesSuite struct{}

var _ = gc.Suite(namesSuite{})

const uuid = "f47ac10b-58cc-4372-a567-0e02b2c3d479"

func (namesSuite) TestRoundTrip(c *gc.C) {
	for _, test := range []struct {
		tag      names.Tag
		id, text string
	}{
		{names.NewMachineTag("0/lxd/1"), "0/lxd/1", "machine-0-lxd-1"},
		{names.NewUnitTag("my-app/10"), "my-app/10", "unit-my-app-10"},
		{names.NewApplicationTag("k8s-2x"), "k8s-2x", "application-k8s-2x"},
		{names.NewModelTag(uuid), uuid, "model-" + uuid},
		{names.NewControllerTag(uuid), uuid, "controller-" + uuid},
		{names.NewControllerAgentTag("0"), "0", "controller-0"},
		{names.NewUserTag("admin@local"), "admin", "user-admin"},
		{names.NewUserTag("a.b+c@external"), "a.b+c@external", "user-a.b+c@external"},
		{names.NewRelationTag("wp:db my-sql:db_admin"), "wp:db my-sql:db_admin", "relation-wp.db#my-sql.db_admin"},
		{names.NewRelationTag("db:peers"), "db:peers", "relation-db.peers"},
		{names.NewActionTag("7"), "7", "action-7"},
		{names.NewActionTag(uuid), uuid, "action-" + uuid},
		{names.NewOperationTag("7"), "7", "operation-7"},
		{names.NewStorageTag("my-data/0"), "my-data/0", "storage-my-data-0"},
		{names.NewVolumeTag("3"), "3", "volume-3"},
		{names.NewVolumeTag("0/lxd/1/2"), "0/lxd/1/2", "volume-0-lxd-1-2"},
		{names.NewFilesystemTag("my-app/0/1"), "my-app/0/1", "filesystem-my-app-0-1"},
		{names.NewSpaceTag("dmz-1"), "dmz-1", "space-dmz-1"},
		{names.NewSubnetTag("3"), "3", "subnet-3"},
		{names.NewCloudTag("aws"), "aws", "cloud-aws"},
		{names.NewCloudCredentialTag("a_b/bob@local/c_d"), "a_b/bob/c_d", "cloudcred-a%5fb_bob_c%5fd"},
		{names.NewIPAddressTag(uuid), uuid, "ipaddress-" + uuid},
		{names.NewApplicationOfferTag(uuid), uuid, "applicationoffer-" + uuid},
		{names.NewCAASModelTag(uuid), uuid, "caasmodel-" + uuid},
		{names.NewEnvironTag(uuid), uuid, "environment-" + uuid},
		{names.NewCharmTag("local:xenial/mysql-1"), "local:xenial/mysql-1", "charm-local:xenial/mysql-1"},
		{names.NewCharmTag("ch:amd64/jammy/db-3"), "ch:amd64/jammy/db-3", "charm-ch:amd64/jammy/db-3"},
		{names.NewPayloadTag("web"), "web", "payload-web"},
	} {
		c.Check(test.tag.Id(), gc.Equals, test.id)
		c.Check(test.tag.String(), gc.Equals, test.text)
		parsed, err := names.ParseTag(test.text)
		c.Check(err, jc.ErrorIsNil)
		c.Check(parsed, gc.Equals, test.tag)
		kind, err := names.TagKind(test.text)
		c.Check(err, jc.ErrorIsNil)
		c.Check(kind, gc.Equals, test.tag.Kind())
	}
}

func (namesSuite) TestBadTags(c *gc.C) {
	for _, text := range []string{"", "machine", "-0", "service-db", "Machine-0"} {
		_, err := names.ParseTag(text)
		c.Check(err, gc.ErrorMatches, fmt.Sprintf("%q is not a valid tag", text))
	}
	for _, text := range []string{
		"machine-", "machine-01", "machine-0-lxd", "machine-0\n", "unit-db", "unit-db-1-0", "application-db-1", "application-DB",
		"model-x" + uuid, "model-" + uuid + "/..", "controller-x", "user-a", "user-a@b@c", "relation-a.b#c.d#e.f",
		"volume-db-1", "cloudcred-aws_bob", "storage-data", "charm-local:",
	} {
		kind, _, _ := strings.Cut(text, "-")
		tag, err := names.ParseTag(text)
		c.Check(tag, gc.IsNil)
		c.Assert(err, gc.NotNil, gc.Commentf("%q", text))
		c.Check(err.Error(), gc.Equals, fmt.Sprintf("%q is not a valid %s tag", text, kind))
	}
}

func (namesSuite) TestParseChecksTheKind(c *gc.C) {
	unit, err := names.ParseUnitTag("unit-db-12")
	c.Check(err, jc.ErrorIsNil)
	c.Check(unit.Number(), gc.Equals, 12)
	_, err = names.ParseUnitTag("machine-0")
	c.Check(err, gc.ErrorMatches, `"machine-0" is not a valid unit tag`)
	_, err = names.ParseControllerTag("controller-0")
	c.Check(err, gc.ErrorMatches, `"controller-0" is not a valid controller tag`)
}

func (namesSuite) TestConstructorsThatCheck(c *gc.C) {
	c.Check(func() { names.NewUnitTag("db") }, gc.PanicMatches, `"db" is not a valid unit name`)
	c.Check(func() { names.NewLocalUserTag("bob@else") }, gc.PanicMatches, `"bob@else" is not a valid user name`)
	c.Check(names.NewMachineTag("bad").Id(), gc.Equals, "bad")
}

func (namesSuite) TestParts(c *gc.C) {
	container, host := names.NewMachineTag("0/lxd/1/kvm/2"), names.NewMachineTag("0")
	c.Check(container.Parent(), gc.Equals, names.NewMachineTag("0/lxd/1"))
	c.Check([]string{container.ContainerType(), container.ChildId()}, jc.DeepEquals, []string{"kvm", "2"})
	c.Check(host.Parent(), gc.IsNil)
	c.Check([]string{host.ContainerType(), host.ChildId()}, jc.DeepEquals, []string{"", "0"})
	c.Check(names.IsContainerMachine(container.Id()), jc.IsTrue)
	c.Check(names.IsContainerMachine(host.Id()), jc.IsFalse)
	c.Check(names.ReadableString(host), gc.Equals, "machine 0")

	application, err := names.UnitApplication("my-app/3")
	c.Check(err, jc.ErrorIsNil)
	c.Check(application, gc.Equals, "my-app")
	_, err = names.UnitNumber("db/99999999999999999999")
	c.Check(err, gc.ErrorMatches, `".*" is not a valid unit name`)

	credential := names.NewCloudCredentialTag("aws/bob@else/main")
	c.Check(credential.Cloud(), gc.Equals, names.NewCloudTag("aws"))
	c.Check(credential.Name(), gc.Equals, "main")
	owner := credential.Owner()
	c.Check([]any{owner.Name(), owner.Domain(), owner.IsLocal()}, jc.DeepEquals, []any{"bob", "else", false})

	c.Check(names.NewModelTag(uuid).ShortId(), gc.Equals, "f47ac1")
	c.Check(names.IsValidModelName("0-test"), jc.IsTrue)
	c.Check(names.IsValidModelName("-test"), jc.IsFalse)
}

// FuzzParseTag checks that no text makes ParseTag panic, and that each tag has
// a string that reads back as itself.
func FuzzParseTag(f *testing.F) {
	for _, seed := range []string{"unit-db-0", "volume-db-0-1", "cloudcred-a%5fb_bob@local_c", "user-bob@local", "relation-a.b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if tag, err := names.ParseTag(text); err == nil {
			if again, err := names.ParseTag(tag.String()); again != tag {
				t.Errorf("%q gives %v, which reads back as %v, %v", text, tag, again, err)
			}
		}
	})
}
