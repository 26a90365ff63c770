package clientstore_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/ssh"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/cloud"
)

func Test(t *testing.T) { gc.TestingT(t) }

type storeSuite struct {
	store clientstore.Store
}

var _ = gc.Suite(&storeSuite{})

func (s *storeSuite) SetUpTest(c *gc.C) {
	s.store = clientstore.Store{Dir: filepath.Join(c.MkDir(), "juju data")}
}

func controller(name string) clientstore.Controller {
	return clientstore.Controller{
		Name:         name,
		UUID:         "uuid-of-" + name,
		APIAddresses: []string{"127.0.0.2:17070", "[::1]:17070"},
		CACert:       "line one\nline two\n",
		AgentVersion: "3.6.14.1",
		Account:      clientstore.Account{User: "admin", Password: "0123", Access: "superuser"},
		Cloud:        cloud.Cloud{Name: "local", Type: "local", Endpoint: "/data/" + name, Attributes: map[string]string{"root": "true"}},
		IsGrigri:     true,
	}
}

func (s *storeSuite) update(c *gc.C, change func(*clientstore.Files)) {
	c.Assert(s.store.Update(context.Background(), func(f *clientstore.Files) error {
		change(f)
		return nil
	}), jc.ErrorIsNil)
}

func (s *storeSuite) add(c *gc.C, name string) {
	s.update(c, func(f *clientstore.Files) {
		c.Assert(f.AddController(controller(name)), jc.ErrorIsNil)
		f.SetModel(name, "admin/default", "model-uuid")
		f.SetCurrentModel(name, "admin/default")
		f.OfferCurrentController(name)
	})
}

func (s *storeSuite) remove(c *gc.C, name string) {
	s.update(c, func(f *clientstore.Files) { f.RemoveController("uuid-of-" + name) })
}

func (s *storeSuite) read(c *gc.C) *clientstore.Files {
	files, err := s.store.Read(context.Background())
	c.Assert(err, jc.ErrorIsNil)
	return files
}

func (s *storeSuite) write(c *gc.C, files map[string]string) {
	for name, text := range files {
		path := filepath.Join(s.store.Dir, name)
		c.Assert(os.MkdirAll(filepath.Dir(path), 0o700), jc.ErrorIsNil)
		c.Assert(os.WriteFile(path, []byte(text), 0o600), jc.ErrorIsNil)
	}
}

// contents returns every file, having checked that it is private.
func (s *storeSuite) contents(c *gc.C) map[string]string {
	files := map[string]string{}
	c.Assert(fs.WalkDir(os.DirFS(s.store.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		c.Assert(err, jc.ErrorIsNil)
		info, err := entry.Info()
		c.Assert(err, jc.ErrorIsNil)
		c.Check(info.Mode().Perm()&0o077, gc.Equals, fs.FileMode(0), gc.Commentf(name))
		if !entry.IsDir() {
			data, err := os.ReadFile(filepath.Join(s.store.Dir, name))
			c.Assert(err, jc.ErrorIsNil)
			files[name] = string(data)
		}
		return nil
	}), jc.ErrorIsNil)
	return files
}

func (s *storeSuite) TestLocate(c *gc.C) {
	env := map[string]string{}
	getenv := func(key string) string { return env[key] }
	_, err := clientstore.Locate(getenv)
	c.Check(err, gc.ErrorMatches, ".*set JUJU_DATA or HOME")
	for _, step := range [][3]string{
		{"HOME", "/h", "/h/.local/share/juju"},
		{"XDG_DATA_HOME", "/x", "/x/juju"},
		{"JUJU_DATA", "/j/", "/j"},
	} {
		env[step[0]] = step[1]
		store, err := clientstore.Locate(getenv)
		c.Check(err, jc.ErrorIsNil)
		c.Check(store.Dir, gc.Equals, step[2])
	}
}

func (s *storeSuite) TestReadCreatesNothing(c *gc.C) {
	c.Check(s.read(c).ControllerNames(), gc.HasLen, 0)
	c.Check(s.store.Dir, jc.DoesNotExist)
}

func (s *storeSuite) TestStoredFormat(c *gc.C) {
	s.add(c, "dev")
	files := s.contents(c)
	key, err := ssh.ParsePrivateKey([]byte(files["ssh/juju_id_rsa"]))
	c.Assert(err, jc.ErrorIsNil)
	public := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey()))) + " juju-client-key\n"
	delete(files, "ssh/juju_id_rsa")
	c.Check(files, jc.DeepEquals, map[string]string{
		"controllers.yaml": `controllers:
  dev:
    uuid: uuid-of-dev
    api-endpoints: ['127.0.0.2:17070', '[::1]:17070']
    ca-cert: |
      line one
      line two
    cloud: local
    type: local
    agent-version: 3.6.14.1
    active-controller-machine-count: 1
    controller-machine-count: 1
current-controller: dev
`,
		"accounts.yaml": `controllers:
  dev:
    user: admin
    password: "0123"
    last-known-access: superuser
`,
		"models.yaml": `controllers:
  dev:
    models:
      admin/default:
        uuid: model-uuid
        type: iaas
    current-model: admin/default
`,
		"grigri.yaml": `version: 1
controllers:
  uuid-of-dev:
    cloud:
      name: local
      type: local
      endpoint: /data/dev
      attributes:
        root: "true"
ssh-key: ` + public,
		"cookies/dev.json":    "[]\n",
		"ssh/juju_id_rsa.pub": public,
	})
	got, err := s.read(c).Controller("dev")
	c.Check(err, jc.ErrorIsNil)
	c.Check(got, jc.DeepEquals, controller("dev"))
}

func (s *storeSuite) TestLastControllerTakesEverythingWithIt(c *gc.C) {
	s.add(c, "one")
	s.add(c, "two")
	s.remove(c, "two")
	c.Check(s.read(c).CurrentController(), gc.Equals, "")
	c.Check(s.contents(c)["ssh/juju_id_rsa"], gc.Not(gc.Equals), "")
	s.remove(c, "one")
	entries, err := os.ReadDir(s.store.Dir)
	c.Check(err, jc.ErrorIsNil)
	c.Check(entries, gc.HasLen, 0)
}

func (s *storeSuite) TestAKeyThatIsNotOursStays(c *gc.C) {
	s.add(c, "dev")
	key := map[string]string{"ssh/juju_id_rsa": "private", "ssh/juju_id_rsa.pub": "public"}
	s.write(c, key)
	s.remove(c, "dev")
	s.add(c, "dev")
	s.remove(c, "dev")
	c.Check(s.contents(c), jc.DeepEquals, key)
}

func jujuFiles() map[string]string {
	return map[string]string{
		"controllers.yaml": `controllers:
  prod:
    uuid: prod-uuid
    api-endpoints: ['10.0.0.1:17070']
    dns-cache: {juju.example.com: [10.0.0.1]}
    ca-cert: cert
    cloud: aws
    agent-version: 3.10
    machine-count: 12
    controller-machine-count: "3"
    active-controller-machine-count: 0
    release: 1.10
current-controller: prod
previous-controller: old
`,
		"accounts.yaml": `controllers:
  prod: {type: oauth2-device-flow, session-token: abc}
`,
		"models.yaml": `controllers:
  prod:
    models:
      bob/web: {uuid: web-uuid, type: caas, branch: ""}
    current-model: bob/web
    previous-model: bob/db
`,
		"cookies/prod.json":   "null",
		"ssh/juju_id_rsa.pub": "theirs",
	}
}

// asText reads YAML with every scalar as it was typed.
func asText(c *gc.C, text string) any {
	var node yaml.Node
	c.Assert(yaml.Unmarshal([]byte(text), &node), jc.ErrorIsNil)
	var retag func(*yaml.Node)
	retag = func(n *yaml.Node) {
		if n.Kind == yaml.ScalarNode {
			n.Tag = "!!str"
		}
		for _, child := range n.Content {
			retag(child)
		}
	}
	retag(&node)
	var value any
	c.Assert(node.Decode(&value), jc.ErrorIsNil)
	return value
}

func (s *storeSuite) TestWhatJujuWroteSurvives(c *gc.C) {
	s.write(c, jujuFiles())
	s.add(c, "dev")
	s.update(c, func(f *clientstore.Files) { f.SetModel("prod", "bob/web", "web-uuid") })
	s.remove(c, "dev")
	got := s.contents(c)
	c.Check(got, gc.HasLen, len(jujuFiles()))
	for name, want := range jujuFiles() {
		c.Check(asText(c, got[name]), jc.DeepEquals, asText(c, want), gc.Commentf(name))
	}
}

func (s *storeSuite) TestOnlyAnExplicitChoiceTakesTheSelectionFromJuju(c *gc.C) {
	s.write(c, jujuFiles())
	s.add(c, "dev")
	c.Check(s.read(c).CurrentController(), gc.Equals, "prod")
	prod, err := s.read(c).Controller("prod")
	c.Check(err, jc.ErrorIsNil)
	c.Check(prod.IsGrigri, jc.IsFalse)

	s.update(c, func(f *clientstore.Files) { f.SetCurrentController("dev") })
	s.add(c, "next")
	c.Check(s.read(c).CurrentController(), gc.Equals, "next")
}

func (s *storeSuite) TestANameThatJujuReusedIsNotOurs(c *gc.C) {
	s.add(c, "prod")
	s.write(c, jujuFiles())
	prod, err := s.read(c).Controller("prod")
	c.Check(err, jc.ErrorIsNil)
	c.Check(prod.IsGrigri, jc.IsFalse)
}

func (s *storeSuite) TestUnchangedFilesAreNotRewritten(c *gc.C) {
	s.write(c, jujuFiles())
	s.update(c, func(f *clientstore.Files) { f.SetCurrentModel("prod", "bob/other") })
	c.Check(s.contents(c)["controllers.yaml"], gc.Equals, jujuFiles()["controllers.yaml"])
}

func (s *storeSuite) TestARefusedChangeSavesNothing(c *gc.C) {
	s.add(c, "dev")
	before := s.contents(c)
	for name, kind := range map[string]error{"dev": errors.AlreadyExists, "../up": errors.NotValid, "": errors.NotValid} {
		err := s.store.Update(context.Background(), func(f *clientstore.Files) error {
			f.SetCurrentModel("dev", "admin/other")
			return f.AddController(controller(name))
		})
		c.Check(errors.Is(err, kind), jc.IsTrue, gc.Commentf("%q: %v", name, err))
	}
	c.Check(s.contents(c), jc.DeepEquals, before)
}

func (s *storeSuite) TestAFileThatCannotBeReadIsNeverReplaced(c *gc.C) {
	for _, test := range []struct{ name, text, message string }{
		{"controllers.yaml", "controllers:\n  dev: [1]\n", `.*controllers.yaml.*2.*`},
		{"models.yaml", "controllers: {", `.*models.yaml.*`},
		{"grigri.yaml", "version: 2", `(?s).*format 2.*Use a newer grigri.`},
	} {
		s.SetUpTest(c)
		s.write(c, map[string]string{test.name: test.text})
		err := s.store.Update(context.Background(), func(f *clientstore.Files) error { return f.AddController(controller("new")) })
		c.Check(err, gc.ErrorMatches, test.message)
		c.Check(s.contents(c), jc.DeepEquals, map[string]string{test.name: test.text})
	}
}

func (s *storeSuite) TestALinkedFileStaysLinked(c *gc.C) {
	s.write(c, map[string]string{"dotfiles/controllers.yaml": ""})
	link := filepath.Join(s.store.Dir, "controllers.yaml")
	c.Assert(os.Symlink("dotfiles/controllers.yaml", link), jc.ErrorIsNil)
	s.add(c, "dev")
	c.Check(link, jc.IsSymlink)
	c.Check(s.read(c).ControllerNames(), jc.DeepEquals, []string{"dev"})
}

func (s *storeSuite) TestConcurrentChangesAllLast(c *gc.C) {
	s.add(c, "dev")
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() {
			c.Check(s.store.Update(context.Background(), func(f *clientstore.Files) error {
				f.SetModel("dev", fmt.Sprint("admin/m", i), fmt.Sprint(i))
				return nil
			}), jc.ErrorIsNil)
		})
	}
	group.Wait()
	c.Check(s.read(c).Models("dev"), gc.HasLen, 21)
}
