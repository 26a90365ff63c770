package cli

import (
	"os"
	"path/filepath"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/bootstrap"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

// cloudsSuite covers clouds, credentials, and the commands that describe models and controllers.
type cloudsSuite struct {
	withController
	clouds, credentials string
}

var _ = gc.Suite(&cloudsSuite{})

const (
	someClouds = `clouds:
  rack:
    type: Manual
    endpoint: ubuntu@rack.invalid
    regions:
      west:
      east: {endpoint: ubuntu@east.invalid}
    config: {update-status-hook-interval: 7m, enable-os-upgrade: no}
    region-config:
      east: {update-status-hook-interval: 8m}
  stack:
    type: openstack
    auth-types: [userpass]
    regions: {one: {endpoint: "https://one.invalid:5000/v3"}}
  far: {type: lxd, endpoint: "https://far.invalid:8443"}
  near: {type: lxd, endpoint: "unix:///nowhere/unix.socket"}
`
	someCredentials = `credentials:
  rack:
    ops: {auth-type: userpass, username: me, password: 0123hush}
  stack:
    wrong: {auth-type: oauth2, token: hush}
`
)

func (s *cloudsSuite) SetUpTest(c *gc.C) {
	s.withController.SetUpTest(c)
	s.clouds = writeFile(c, c.MkDir(), "clouds.yaml", someClouds)
	s.credentials = writeFile(c, c.MkDir(), "credentials.yaml", someCredentials)
}

func (s *cloudsSuite) json(c *gc.C, line string, keys ...string) any {
	return at(c, s.run(c, append(strings.Fields(line), "--format", "json")...), keys...)
}

func (s *cloudsSuite) TestACloudThatCannotBeDrivenIsKeptAndRefusedAtUse(c *gc.C) {
	updated := writeFile(c, c.MkDir(), "new.yaml", strings.ReplaceAll(someClouds, "one.invalid", "two.invalid"))
	for _, where := range []string{"--client", "--controller=test"} {
		s.tells(c, `WARNING Grigri cannot drive cloud "stack"`, "add-cloud", "stack", where, "--file", s.clouds)
		s.fails(c, exitFailure, ".*already exists.*update-cloud.*", "add-cloud", "stack", where, s.clouds)
		c.Check(s.run(c, "show-cloud", where, "stack"), jc.Contains, "https://one.invalid:5000/v3")
		s.run(c, "update-cloud", "stack", where, "-f", updated)
		c.Check(s.json(c, "clouds "+where, "stack", "regions", "one", "endpoint"), gc.Equals, "https://two.invalid:5000/v3")
	}
	const refusal = `.*cannot drive cloud "stack", which is of type "openstack".*`
	s.fails(c, exitFailure, refusal, "bootstrap", "stack", "new")
	s.fails(c, exitFailure, refusal, "add-model", "new", "stack")

	s.run(c, "remove-cloud", "stack", "--client", "-c", "test")
	s.fails(c, exitFailure, `cloud "stack" not found.*`, "show-cloud", "stack")
	s.fails(c, exitFailure, `.*not found.*`, "update-cloud", "stack", "-f", s.clouds)
	s.fails(c, exitFailure, `.*the controller runs on it`, "remove-cloud", "local", "-c", "test")
	s.fails(c, exitFailure, `.*it is built in.*`, "add-cloud", "localhost", s.clouds)
	s.fails(c, exitFailure, `.*nothing for cloud "other", only for rack, stack, far, near`, "add-cloud", "other", s.clouds)
	c.Check(filepath.Join(s.env["JUJU_DATA"], "clouds.yaml"), jc.DoesNotExist)
}

func (s *cloudsSuite) TestWhatBootstrapTakesFromAnAddedCloud(c *gc.C) {
	for _, name := range []string{"rack", "near", "far"} {
		s.run(c, "add-cloud", name, s.clouds)
	}
	store := clientstore.Store{Dir: s.env["JUJU_DATA"]}
	for name, want := range map[string]cloud.Cloud{
		"rack":      {Name: "rack", Type: "manual", Region: "west", Endpoint: "ubuntu@rack.invalid"},
		"rack/east": {Name: "rack", Type: "manual", Region: "east", Endpoint: "ubuntu@east.invalid"},
		"near":      {Name: "near", Type: "lxd", Endpoint: "/nowhere/unix.socket"},
	} {
		request := bootstrap.Args{CloudName: name, ModelDefaults: map[string]string{"enable-os-upgrade": "yes"}}
		c.Assert(useAddedCloud(store, &request), jc.ErrorIsNil)
		c.Check(request.Added, jc.DeepEquals, &want)
		c.Check(request.ModelDefaults["enable-os-upgrade"], gc.Equals, "yes")
		c.Check(request.ModelDefaults["update-status-hook-interval"], gc.Equals, map[string]string{"rack": "7m", "rack/east": "8m"}[name])
	}
	s.fails(c, exitFailure, `.*no region "north"\nIts regions: west, east.`, "bootstrap", "rack/north")
	s.fails(c, exitFailure, `.*is remote.*`, "bootstrap", "far")
	s.fails(c, exitFailure, `credential "ops" for cloud "rack" not found.*`, "bootstrap", "rack", "--credential", "ops")
	s.fails(c, exitUsage, `.*both name=NAME and type=PROVIDER.*`, "bootstrap", "rack", "--storage-pool", "name=fast")
	s.fails(c, exitFailure, `controller "test" already exists.*`, "bootstrap", "rack", "test")
}

func (s *cloudsSuite) TestAModelOnAnAddedCloud(c *gc.C) {
	s.run(c, "add-cloud", "rack", "-c", "test", s.clouds)
	s.tells(c, "Added 'one' model on rack/east", "add-model", "one", "rack/east")
	c.Check(s.status(c, "model", "cloud"), gc.Equals, "rack")
	c.Check(s.json(c, "show-model", "one", "type"), gc.Equals, "manual")
	c.Check(s.json(c, "model-config", "update-status-hook-interval"), jc.DeepEquals, map[string]any{"Value": "8m", "Source": "region"})
	c.Check(s.json(c, "model-config", "enable-os-upgrade"), jc.DeepEquals, map[string]any{"Value": false, "Source": "controller"})
	s.fails(c, exitFailure, ".*the manual cloud starts none.*", "add-machine")
	s.run(c, "add-machine", "-m", "default")

	s.fails(c, exitFailure, ".*it has model admin/one.*", "remove-cloud", "rack", "-c", "test")
	shrunk := writeFile(c, c.MkDir(), "new.yaml", "clouds: {rack: {type: manual}}")
	s.fails(c, exitFailure, `.*model "one" is on it: .*no region "east".*`, "update-cloud", "rack", "-c", "test", "-f", shrunk)

	s.run(c, "add-cloud", "near", "-c", "test", s.clouds)
	s.fails(c, exitFailure, `.*only the LXD that it runs in.*`, "add-model", "two", "near")
}

func (s *cloudsSuite) TestSecretsShowOnlyWhenAskedFor(c *gc.C) {
	s.run(c, "add-cloud", "rack", "--client", "-c", "test", s.clouds)
	s.run(c, "add-credential", "rack", "--client", "--region", "east", "--file", s.credentials)
	s.run(c, "add-model", "one", "rack", "--credential", "ops")
	c.Check(s.json(c, "show-model", "one", "credential"), jc.DeepEquals, map[string]any{"name": "ops", "owner": "admin", "cloud": "rack"})

	for _, line := range []string{"credentials", "credentials --format yaml", "credentials --format json", "show-model", "models --format yaml", "show-cloud rack"} {
		c.Check(s.run(c, strings.Fields(line)...), gc.Not(jc.Contains), "hush")
	}
	for _, place := range []string{"client-credentials", "controller-credentials"} {
		path := []string{place, "rack", "cloud-credentials", "ops", "details"}
		c.Check(s.json(c, "credentials", path...), jc.DeepEquals, map[string]any{"username": "me"})
		c.Check(s.json(c, "credentials --show-secrets", path...), jc.DeepEquals, map[string]any{"username": "me", "password": "0123hush"})
	}
	for _, text := range []string{"hush", "credentials: hush", "credentials: {rack: hush}", "credentials: {rack: {password: hush}}", "credentials: {rack: {a: {auth-type: x, b: [hush]}}}"} {
		_, stderr := s.start("add-credential", "rack", "-f", writeFile(c, c.MkDir(), "bad.yaml", text)).exits(c, exitFailure)
		c.Check(stderr, jc.Contains, "bad.yaml, line 1")
		c.Check(stderr, gc.Not(jc.Contains), "hush")
	}
}

func (s *cloudsSuite) TestChangingCredentials(c *gc.C) {
	s.run(c, "add-cloud", "rack", "-c", "test", s.clouds)
	changed := writeFile(c, c.MkDir(), "new.yaml", strings.ReplaceAll(someCredentials, "username: me", "username: you"))
	for where, place := range map[string]string{"--client": "client-credentials", "--controller=test": "controller-credentials"} {
		s.run(c, "add-credential", "rack", where, "-f", s.credentials)
		s.fails(c, exitFailure, `.*"ops" already exists.*update-credential.*`, "add-credential", "rack", where, "-f", changed)
		s.run(c, "update-credential", "rack", where, "-f", changed)
		c.Check(s.json(c, "credentials "+where, place, "rack", "cloud-credentials", "ops", "details", "username"), gc.Equals, "you")
	}
	s.run(c, "add-cloud", "stack", s.clouds)
	s.fails(c, exitFailure, `.*"oauth2", and the cloud takes userpass`, "add-credential", "stack", "-f", s.credentials)

	s.run(c, "add-model", "one", "rack", "--credential", "ops")
	s.fails(c, exitFailure, ".*in use by model admin/one.*", "remove-credential", "rack", "ops", "--client", "-c", "test")
	s.run(c, "remove-credential", "rack", "ops", "--client", "-c", "test", "--force")
	c.Check(s.json(c, "show-model", "one", "credential"), gc.IsNil)
	c.Check(s.json(c, "credentials"), gc.HasLen, 0)
}

func (s *cloudsSuite) TestModelDefaults(c *gc.C) {
	const key = "update-status-hook-interval"
	s.run(c, "model-defaults", key+"=9m")
	s.fails(c, exitFailure, ".*want a duration.*", "model-defaults", key+"=often")
	s.fails(c, exitFailure, `.*no region "north".*`, "model-defaults", "local/north", key+"=1m")
	c.Check(s.json(c, "model-defaults local "+key), jc.DeepEquals, map[string]any{key: map[string]any{"default": "5m", "controller": "9m"}})

	s.run(c, "add-model", "--no-switch", "one")
	inherited := map[string]any{"Value": "9m", "Source": "controller"}
	c.Check(s.json(c, "model-config -m one", key), jc.DeepEquals, inherited)
	c.Check(s.json(c, "model-config", key, "Source"), gc.Equals, "default")
	s.run(c, "model-config", "--reset", key)
	c.Check(s.json(c, "model-config", key), jc.DeepEquals, inherited)

	s.run(c, "model-defaults", "--reset", key)
	c.Check(s.json(c, "model-defaults", key, "controller"), gc.IsNil)
	c.Check(s.json(c, "model-config -m one", key), jc.DeepEquals, inherited)

	s.run(c, "add-cloud", "rack", "-c", "test", s.clouds)
	s.run(c, "model-defaults", "--cloud", "rack", "--region", "west", key+"=2m")
	c.Check(s.run(c, "model-defaults", "rack", key), gc.Matches, `Attribute +Default +Controller\n`+key+` +5m +7m\n *west +2m +-\n *east +8m +-\n`)
}

func (s *cloudsSuite) TestControllerConfig(c *gc.C) {
	c.Check(s.run(c, "controller-config", "api-port"), gc.Equals, "17070\n")
	s.fails(c, exitFailure, `.*"api-port": it is fixed.*public-dns-address.*`, "controller-config", "api-port=1", "max-debug-log-duration=1h")
	s.fails(c, exitFailure, `.*want HOST:PORT.*`, "controller-config", "public-dns-address=nowhere")
	s.fails(c, exitFailure, `.*want a size such as.*`, "controller-config", "model-logs-size=lots")
	s.fails(c, exitFailure, `.*want a size from 1.0 MiB to 512 MiB.*`, "controller-config", "model-secrets-size=1G")
	s.fails(c, exitFailure, `.*want a duration from 1s to 1h.*`, "controller-config", "prune-txn-interval=0")
	c.Check(s.json(c, "controller-config max-debug-log-duration"), gc.Equals, "0s")
	s.run(c, "controller-config", "--file", writeFile(c, c.MkDir(), "all.yaml", s.run(c, "controller-config", "--format", "yaml")))

	// A stream that would go on for ever now ends.
	s.run(c, "controller-config", "max-debug-log-duration=1ms")
	s.run(c, "debug-log", "--tail")

	s.run(c, "controller-config", "public-dns-address=localhost:1")
	s.run(c, "models")
	c.Check(s.json(c, "controllers", "controllers", "test", "api-endpoints"), jc.DeepEquals, []any{s.server.Addr, "localhost:1"})
}

func (s *cloudsSuite) TestModelsAndShowModel(c *gc.C) {
	s.server.Deploy(c, dbCharm(), 2)
	s.editFiles(c, func(files *clientstore.Files) error {
		files.SetModel("test", "admin/gone", "00000000-0000-4000-8000-000000000000")
		return nil
	})
	c.Check(s.run(c, "models"), gc.Matches, `Controller: test\n\nModel .*\ncontroller +local +local +available +1 .*\ndefault\* +local +local +available +2 +\d+ +2 +admin\n`)
	c.Check(s.json(c, "controllers", "controllers", "test", "model-count"), gc.Equals, 2.0)
	c.Check(s.json(c, "models", "current-model"), gc.Equals, "default")

	shown := s.run(c, "show-model", "--format", "json", "test:admin/default")
	for key, want := range map[string]any{
		"name": "admin/default", "short-name": "default", "model-uuid": statetest.ModelUUID, "model-type": "iaas", "cloud": "local",
		"controller-uuid": statetest.ControllerUUID, "controller-name": "test", "is-controller": false, "life": "alive",
	} {
		c.Check(at(c, shown, "default", key), gc.Equals, want)
	}
	c.Check(at(c, shown, "default", "status", "current"), gc.Equals, "available")
	c.Check(at(c, shown, "default", "users", "admin", "last-connection"), gc.NotNil)
	c.Check(at(c, shown, "default", "machines", "1", "cores"), gc.NotNil)
}

func (s *cloudsSuite) TestShowControllerAndUnregister(c *gc.C) {
	c.Check(s.run(c, "show-controller"), gc.Not(jc.Contains), statetest.AdminPassword)
	c.Check(s.json(c, "show-controller --show-password", "test", "account", "password"), gc.Equals, statetest.AdminPassword)
	c.Check(s.json(c, "show-controller test", "test", "controller-machines"), gc.HasLen, 1)
	c.Check(s.run(c, "controllers", "--refresh"), gc.Matches, `Controller .*\ntest\* +default +admin +superuser +local +2 +1 +3\.6\..*\n`)

	s.server.Stop(c)
	c.Check(s.json(c, "show-controller", "test", "errors"), gc.HasLen, 1)
	c.Check(s.json(c, "clouds", "localhost", "type"), gc.Equals, "lxd")
	s.fails(c, exitFailure, "aborted.*", "unregister", "test")
	s.tells(c, "no longer be able to destroy it", "unregister", "test", "--no-prompt")
	s.fails(c, exitFailure, "no controllers registered.*", "controllers")
	c.Check(s.machineDir, jc.IsDirectory)
	_, err := os.Stat(filepath.Join(s.env["JUJU_DATA"], "ssh", "juju_id_rsa"))
	c.Check(err, jc.ErrorIsNil)
}

func (s *cloudsSuite) TestOnlyTheClientThatBootstrappedMayDestroy(c *gc.C) {
	s.editFiles(c, func(files *clientstore.Files) error {
		registered, err := files.Controller("test")
		c.Assert(err, jc.ErrorIsNil)
		files.Unregister("test")
		registered.Cloud.Endpoint = ""
		return files.AddController(registered)
	})
	for _, command := range []string{"destroy-controller", "kill-controller"} {
		s.fails(c, exitFailure, ".*another client bootstrapped it.*unregister test.*", command, "test", "--no-prompt")
	}
	c.Check(s.json(c, "show-model test:default", "default", "life"), gc.Equals, "alive")
}
