package cli

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/charmhub/hubtest"
	"github.com/grigri-dev/grigri/internal/state"
)

// bundleSuite covers bundles and Charmhub.
type bundleSuite struct {
	withController
	hub *hubtest.Server
	dir string
}

var _ = gc.Suite(&bundleSuite{})

func (s *bundleSuite) SetUpTest(c *gc.C) {
	s.withController.SetUpTest(c)
	s.hub, s.dir = hubtest.Start(), c.MkDir()
	s.env["CHARMHUB_URL"] = s.hub.URL
	s.run(c, "model-config", "charmhub-url="+s.hub.URL)
	c.Assert(os.Rename(webCharm().Dir(c), filepath.Join(s.dir, "web")), jc.ErrorIsNil)
	c.Assert(os.Rename(dbCharm().Archive(c), filepath.Join(s.dir, "db.charm")), jc.ErrorIsNil)
}

func (s *bundleSuite) TearDownTest(c *gc.C) {
	s.hub.Close()
	s.withController.TearDownTest(c)
}

const siteBundle = `applications:
  web:
    charm: ./web
    num_units: 2
    to: [5, new]
    options: {release: 1.10, tls: on}
    annotations: {gui-x: 10}
    expose: yes
  db:
    charm: ./db.charm
    num_units: 1
    to: [web/0]
    constraints: mem=1G
machines:
  5: {constraints: cores=2, annotations: {rack: a}}
relations:
- [db, web]
`

func (s *bundleSuite) TestDeployAgainExportAndDiff(c *gc.C) {
	path := writeFile(c, s.dir, "bundle.yaml", siteBundle)
	c.Check(s.run(c, "deploy", path, "--dry-run"), gc.Equals, `Changes to deploy bundle:
- deploy application db from local charm db on ubuntu@24.04
- deploy application web from local charm web on ubuntu@24.04
- set annotations for web
- expose web
- add relation web:db - db:server
- add new machine (5 in the bundle)
- add a unit of db to new machine (5 in the bundle)
- add a unit of web to new machine (5 in the bundle)
- add 1 unit(s) of web, each on a new machine
- set annotations for new machine (5 in the bundle)
`)
	c.Check(s.status(c, "applications"), gc.HasLen, 0)
	s.tells(c, "Deploy of bundle completed.", "deploy", s.dir)
	c.Check(s.status(c, "applications", "db", "units", "db/0", "machine"), gc.Equals, "0")
	c.Check(s.run(c, "config", "web", "release"), gc.Equals, "1.10\n")
	s.tells(c, "No changes to apply.", "deploy", path)
	c.Check(s.run(c, "diff-bundle", path, "--annotations"), gc.Equals, "{}\n")

	writeFile(c, s.dir, "release.txt", "a: \"b\"\n\tc\n")
	overlay := writeFile(c, s.dir, "more.yaml", `applications:
  web: {num_units: 3, options: {tls: , release: include-file://release.txt}}
  db: {constraints: mem=2G, exposed-endpoints: {server: {expose-to-cidrs: [10.0.0.0/8]}}}`)
	c.Check(at(c, s.run(c, "diff-bundle", path, "--overlay", overlay, "--format", "json"), "applications", "web", "num_units"),
		jc.DeepEquals, map[string]any{"bundle": 3.0, "model": 2.0})
	s.run(c, "deploy", path, "--overlay", overlay)
	c.Check(s.run(c, "diff-bundle", path, "--overlay", overlay), gc.Equals, "{}\n")
	c.Check(s.run(c, "config", "web", "tls"), gc.Equals, "false\n")

	writeFile(c, filepath.Join(s.dir, "web"), "README", "changed")
	s.tells(c, "Executing changes:\n- refresh web to local charm web\nDeploy of", "deploy", path, "--overlay", overlay)

	exported := s.run(c, "export-bundle")
	copied := writeFile(c, s.dir, "exported.yaml", exported)
	s.tells(c, "No changes to apply.", "deploy", copied)
	s.run(c, "add-model", "copy", "--config", "charmhub-url="+s.hub.URL)
	s.fails(c, exitFailure, ".*the model has no charm local:db-0\nGive the charm's path.*", "deploy", copied)
	s.run(c, "deploy", copied, "--overlay", writeFile(c, s.dir, "paths.yaml", "applications: {web: {charm: ./web}, db: {charm: ./db.charm}}"))
	c.Check(s.run(c, "export-bundle"), gc.Equals, strings.Replace(exported, "local:web-1", "local:web-0", 1))
	c.Check(s.hub.Requests(), gc.Equals, 0)
}

func (s *bundleSuite) TestARefusedBundleChangesNothing(c *gc.C) {
	future := charmtest.New("zoo", "assumes: [juju >= 9]").Dir(c)
	for overlay, want := range map[string]string{
		"applications: {web: {options: {port: eighty}}}": `more.yaml, line 1: applications.web.options.port: want a whole number`,
		"applications: {web: {trust: true}}":             "add --trust",
		"applications: {web: {bindings: {db: dmz}}}":     `no space "dmz"`,
		"applications: {web: {resources: {a: ./b}}}":     `"a"`,
		"applications: {zoo: {charm: " + future + "}}":   "juju >= 9",
		"relations: [[web, 'db:nope']]":                  `db has no endpoint "nope"`,
		"machines: {5: {constraints: container=lxd}}":    "cannot add a machine",
	} {
		s.fails(c, exitFailure, "cannot deploy the bundle: .*"+want+".*",
			"deploy", writeFile(c, s.dir, "bundle.yaml", siteBundle), "--overlay", writeFile(c, s.dir, "more.yaml", overlay))
	}
	c.Check(s.status(c, "applications"), gc.HasLen, 0)
	c.Check(s.status(c, "machines"), gc.HasLen, 0)
	s.fails(c, exitUsage, "cannot use --num-units: a bundle sets this.*", "deploy", s.dir, "-n", "2")
}

func (s *bundleSuite) TestStorageResourcesAndSubordinates(c *gc.C) {
	vault := charmtest.New("vault", "storage: {data: {type: filesystem}}", "resources: {seed: {type: file, filename: seed}}").Dir(c)
	logger := charmtest.New("logger", "subordinate: true", "requires: {host: {interface: juju-info, scope: container}}").Dir(c)
	writeFile(c, s.dir, "seed", "one")
	path := writeFile(c, s.dir, "bundle.yaml", `applications:
  vault: {charm: `+vault+`, num_units: 1, storage: {data: "rootfs,2G"}, resources: {seed: seed}}
  logger: {charm: `+logger+`}
relations: [[vault, logger]]`)
	s.tells(c, "add relation logger:host - vault:juju-info", "deploy", path)
	s.tells(c, "No changes to apply.", "deploy", path)
	writeFile(c, s.dir, "seed", "two")
	s.tells(c, "refresh vault with resources: seed", "deploy", path)
	exported := s.run(c, "export-bundle")
	c.Check(exported, jc.Contains, "data: rootfs,1,2048M")
	s.tells(c, "No changes to apply.", "deploy", writeFile(c, s.dir, "exported.yaml", exported))
	s.fails(c, exitFailure, `.*storage "data", and that cannot change`,
		"deploy", path, "--overlay", writeFile(c, s.dir, "more.yaml", "applications: {vault: {storage: {data: 3G}}}"))

	whole := filepath.Join(s.dir, "whole")
	s.run(c, "export-bundle", "--directory", whole)
	s.tells(c, "No changes to apply.", "deploy", whole)
	s.run(c, "add-model", "copy")
	s.run(c, "deploy", whole)
	c.Check(s.run(c, "export-bundle"), gc.Equals, exported)
	seed, err := os.ReadFile(filepath.Join(whole, "vault_seed.resource"))
	c.Check(err, jc.ErrorIsNil)
	c.Check(string(seed), gc.Equals, "two")
	s.tells(c, "No changes to apply.", "deploy", whole)
}

func (s *bundleSuite) publish(c *gc.C, channel string, revision int) []byte {
	archive := charmtest.New("db", "resources: {seed: {type: file, filename: seed.sql}}").With("README", fmt.Sprint(revision)).Bytes(c)
	s.hub.Publish(hubtest.Release{Name: "db", Channel: channel, Ubuntu: "24.04", Revision: revision, Archive: archive, Resources: map[string]int{"seed": revision}})
	return archive
}

// runs checks an application's channel, its charm's revision and its resource's.
func (s *bundleSuite) runs(c *gc.C, name, want string) {
	application, err := state.ReadModel(context.Background(), s.server.Model, func(v state.ModelView) (state.Application, error) { return v.Application(name) })
	c.Assert(err, jc.ErrorIsNil)
	shown, seed := s.run(c, "status", "--format", "json"), application.Resources["seed"]
	c.Check(fmt.Sprint(at(c, shown, "applications", name, "charm-channel"), " ", at(c, shown, "applications", name, "charm-rev"), " ", seed.Origin, " ", seed.Revision), gc.Equals, want)
}

func (s *bundleSuite) TestDeployAndRefreshFromCharmhub(c *gc.C) {
	s.publish(c, "14/stable", 7)
	s.fails(c, exitFailure, ".*comes from Charmhub.*allow-unconfined.*", "deploy", "db")
	s.run(c, "model-config", "allow-unconfined=true")
	s.run(c, "deploy", "db", "--dry-run")
	s.tells(c, `Deployed "db" from charm-hub charm "db", revision 7 in channel 14/stable`, "deploy", "db")
	s.runs(c, "db", "14/stable 7 store 7")
	c.Check(s.hub.Downloads(), gc.Equals, 2)
	s.tells(c, "already up-to-date", "refresh", "db")

	s.publish(c, "14/stable", 8)
	s.publish(c, "14/edge", 9)
	path := writeFile(c, s.dir, "bundle.yaml", "applications: {db: {charm: db, num_units: 1}, old: {charm: db, revision: 7, channel: 14/stable, resources: {seed: 3}}}")
	s.run(c, "deploy", path)
	s.runs(c, "db", "14/stable 7 store 7")
	s.runs(c, "old", "14/stable 7 store 3")
	s.tells(c, "No changes to apply.", "deploy", writeFile(c, s.dir, "exported.yaml", s.run(c, "export-bundle")))

	s.run(c, "refresh", "db")
	s.runs(c, "db", "14/stable 8 store 8")
	s.run(c, "attach-resource", "db", "seed="+path)
	s.run(c, "refresh", "db", "--channel", "edge")
	s.runs(c, "db", "14/edge 9 upload 0")
	s.run(c, "refresh", "db", "--revision", "7", "--resource", "seed=2")
	s.runs(c, "db", "14/edge 7 store 2")
	s.fails(c, exitUsage, "cannot use --revision without --channel.*", "deploy", "db", "other", "--revision", "7")
}

func zipBundle(c *gc.C, text string) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	c.Assert(w.AddFS(fstest.MapFS{"bundle.yaml": {Data: []byte(text)}}), jc.ErrorIsNil)
	c.Assert(w.Close(), jc.ErrorIsNil)
	return archive.Bytes()
}

func (s *bundleSuite) TestDeployABundleFromCharmhub(c *gc.C) {
	s.run(c, "model-config", "allow-unconfined=true")
	s.publish(c, "14/stable", 7)
	for channel, application := range map[string]string{"latest/stable": "num_units: 1", "latest/edge": "annotations: {a: 'include-file://x'}"} {
		archive := zipBundle(c, "applications: {db: {charm: db, "+application+"}}")
		s.hub.Publish(hubtest.Release{Name: "site", Channel: channel, Revision: len(channel), Archive: archive})
	}
	s.fails(c, exitFailure, ".*site/bundle.yaml, line 1: .* can name a file", "deploy", "site", "--channel", "edge")
	s.fails(c, exitUsage, "cannot use --num-units: a bundle sets this.*", "deploy", "site", "-n", "2")
	overlay := writeFile(c, s.dir, "more.yaml", "applications: {web: {charm: ./web}}")
	s.fails(c, exitUsage, "cannot use --overlay: it is for bundles.*", "deploy", "db", "--overlay", overlay)
	s.tells(c, "deploy application web from local charm", "deploy", "site", "--overlay", overlay)
	s.runs(c, "db", "14/stable 7 store 7")
	s.tells(c, "No changes to apply.", "deploy", "site", "--channel", "beta")
	c.Check(s.run(c, "diff-bundle", "site", "--overlay", overlay), gc.Equals, "{}\n")
	s.fails(c, exitFailure, `cannot compare "db": it is a charm.*`, "diff-bundle", "db")
	s.fails(c, exitFailure, `.*"site" is a bundle, and not a charm`, "refresh", "db", "--switch", "site")
}

func (s *bundleSuite) TestInfoFindAndDownload(c *gc.C) {
	archive := s.publish(c, "14/stable", 7)
	c.Check(s.run(c, "info", "db"), gc.Matches, `(?s)name: db\npublisher: Example\n.*14/stable +7 +2026-01-02 .*ubuntu@24.04\n`)
	c.Check(s.run(c, "find", "d"), gc.Matches, `Name .*\ndb +charm +7 +Example +About db\n`)
	s.fails(c, exitFailure, `cannot look up "web" on Charmhub.*`, "info", "web")
	s.run(c, "download", "db", "--resources", "--filepath", filepath.Join(s.dir, "got.charm"))
	for name, want := range map[string]string{"got.charm": string(archive), "resource_seed_r7": "seed 7"} {
		got, err := os.ReadFile(filepath.Join(s.dir, name))
		c.Check(err, jc.ErrorIsNil)
		c.Check(string(got), gc.Equals, want)
	}
}
