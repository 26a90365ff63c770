package charm_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

type charmSuite struct{}

var _ = gc.Suite(charmSuite{})

var full = charmtest.Files{
	"metadata.yaml": `
name: web
summary: 1.10
description: |
  Serves a café.
subordinate: no
provides:
  website: http
requires:
  db: {interface: pgsql, limit: 1, optional: yes}
peers:
  cluster: {interface: web-peers}
extra-bindings:
  admin:
storage:
  data: {type: filesystem, location: /srv, minimum-size: 1G, multiple: {range: 0+}}
resources:
  site: {filename: site.tar}
assumes:
  - juju >= 3.1
unknown: ignored
`,
	"config.yaml": `
options:
  title: {default: 1.10, description: The title.}
  empty: {type: string, default: ""}
  unset: {type: string, default: }
  port: {type: int, default: 8080}
  mode: {type: int, default: 0644}
  ratio: {type: float, default: 0.50}
  debug: {type: boolean, default: on}
  token: {type: secret}
`,
	"actions.yaml": `
backup:
  parallel: yes
  params:
    release: {type: string, default: 22.10, enum: [22.04, 22.10]}
    force: {type: boolean, default: no}
    description: {type: integer, minimum: 1}
  required: [release]
  additionalProperties: no
`,
	"manifest.yaml": "bases:\n- {name: ubuntu, channel: 22.10, architectures: [amd64]}\n- {name: ubuntu, channel: 24.04/stable}\n",
	"revision":      "7\n",
	"version":       "v1.2\n",
}

func (charmSuite) TestRead(c *gc.C) {
	ch := full.Charm(c)
	c.Check(ch.Meta.Summary, gc.Equals, "1.10")
	c.Check(ch.Meta.Endpoints(), jc.DeepEquals, []charm.Relation{
		{Name: "cluster", Role: charm.RolePeer, Interface: "web-peers", Scope: charm.ScopeGlobal},
		{Name: "db", Role: charm.RoleRequirer, Interface: "pgsql", Scope: charm.ScopeGlobal, Limit: 1, Optional: true},
		{Name: "website", Role: charm.RoleProvider, Interface: "http", Scope: charm.ScopeGlobal},
		{Name: "juju-info", Role: charm.RoleProvider, Interface: "juju-info", Scope: charm.ScopeGlobal},
	})
	c.Check(ch.Meta.ExtraBindings, jc.DeepEquals, []string{"admin"})
	c.Check(ch.Meta.Storage["data"], jc.DeepEquals, charm.Storage{Type: "filesystem", Location: "/srv", MinimumSize: 1024, CountMax: -1})
	c.Check(ch.Meta.Resources["site"], gc.Equals, charm.Resource{Type: "file", Filename: "site.tar"})
	c.Check(ch.Bases(), jc.DeepEquals, []charm.Base{{Name: "ubuntu", Channel: "22.10"}, {Name: "ubuntu", Channel: "24.04"}})
	c.Check(ch.Revision, gc.Equals, 7)
	c.Check(ch.Version, gc.Equals, "v1.2")
	c.Check(toJSON(c, ch.Config.Effective(charm.Settings{"port": json.RawMessage("80")})), gc.Equals,
		`{"debug":true,"empty":"","mode":420,"port":80,"ratio":0.5,"title":"1.10","token":null,"unset":null}`)
	c.Check(ch.Actions["backup"].Parallel, jc.IsTrue)
	c.Check(string(ch.Actions["backup"].Params), gc.Equals, `{"additionalProperties":false,"description":"No description",`+
		`"properties":{"description":{"minimum":1,"type":"integer"},"force":{"default":false,"type":"boolean"},`+
		`"release":{"default":"22.10","enum":["22.04","22.10"],"type":"string"}},"required":["release"],"title":"backup","type":"object"}`)
}

func toJSON(c *gc.C, value any) string {
	data, err := json.Marshal(value)
	c.Assert(err, jc.ErrorIsNil)
	return string(data)
}

func (charmSuite) TestEveryFormGivesTheSameCharm(c *gc.C) {
	want := full.Charm(c)
	packed, err := charm.Read(full.Archive(c))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(packed, jc.DeepEquals, want)

	var stored charm.Charm
	c.Assert(json.Unmarshal([]byte(toJSON(c, want)), &stored), jc.ErrorIsNil)
	c.Check(&stored, jc.DeepEquals, want)

	fromPowerShell := charmtest.Files{}
	for name, text := range full {
		fromPowerShell[name], err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		c.Assert(err, jc.ErrorIsNil)
	}
	c.Check(fromPowerShell.Charm(c), jc.DeepEquals, want)
}

func (charmSuite) TestBrokenCharms(c *gc.C) {
	web := charmtest.New("web")
	meta := func(lines ...string) charmtest.Files { return charmtest.New("web", lines...) }
	for _, t := range []struct {
		files charmtest.Files
		err   string
	}{
		{charmtest.Files{"README": ""}, "it has no metadata.yaml"},
		{charmtest.Files{"web/metadata.yaml": ""}, `it has no metadata.yaml at its top level, but has "web/metadata.yaml".*`},
		{charmtest.Files{"charmcraft.yaml": "", "dispatch": "#!/bin/sh"}, `.*Run "charmcraft pack".*`},
		{web.With("charmcraft.yaml", "").With("src/charm.py", ""), `.*Run "charmcraft pack".*`},
		{web.With("dispatch", "echo"), "dispatch is not executable.*"},
		{web.With("dispatch", "#!/bin/sh\r\n"), `"dispatch" has Windows \(CRLF\) line endings.*`},
		{web.With("dispatch", "-> run").With("run", "#!/bin/sh\r\n"), `"run" has Windows .*`},
		{web.With("dispatch", "-> missing"), "dispatch is not a file.*"},
		{web.With("hooks/install", "\ufeff#!/bin/sh\n"), `"hooks/install" starts with a byte-order mark.*`},
		{web.With("revision", "seven"), `revision: want a whole number, got "seven"`},
		{charmtest.Files{"metadata.yaml": "summary: x"}, `metadata.yaml, line 1: "name" is missing`},
		{charmtest.Files{"metadata.yaml": "- name: web"}, `metadata.yaml, line 1: want a map .*, got a list`},
		{charmtest.New("web-2"), `metadata.yaml, line 1: name: "web-2" is not a charm name.*`},
		{meta("subordinate: true"), `metadata.yaml, line 4: subordinate: .* "scope: container"`},
		{meta("provides: {db: a}", "requires: {db: a}"), `metadata.yaml, line 5: requires.db: another endpoint has this name`},
		{meta("provides: {a/b: a}"), `.*an endpoint's name is .*`},
		{meta("provides: {db: {limit: 1}}"), `.*provides.db: "interface" is missing`},
		{meta("provides: {db: }"), `.*provides.db: "interface" is missing`},
		{meta("provides: {db: ''}"), `.*provides.db: "interface" is missing`},
		{meta("provides: {db: {interface: a, scope: local}}"), `.*want one of global, container, got "local"`},
		{meta("requires: {juju-info: juju-info}"), `.*are reserved`},
		{meta("peers: {ring: juju-ring}"), `.*the interface "juju-ring" is reserved`},
		{meta("storage: {data: {type: block, multiple: {range: 3-1}}}"), `.*want a range .*`},
		{meta("resources: {site: {filename: ../x}}"), `.*without a directory`},
		{meta("assumes: [juju ~ 3]"), `.*want a feature .*`},
		{web.With("config.yaml", "port: {type: int}"), `config.yaml, line 1: .* "options" key`},
		{web.With("config.yaml", "options:\n  port: {type: integer}"), `config.yaml, line 2: options.port.type: want one of .*`},
		{web.With("config.yaml", "options:\n  port: {type: int, default: x}"), `config.yaml, line 2: options.port.default: want a whole number .*`},
		{web.With("actions.yaml", "Backup:"), `.*an action's name is .*`},
		{web.With("actions.yaml", "a: {params: {p: {oneOf: [{$ref: x}]}}}"), `.*cannot refer to another`},
		{web.With("manifest.yaml", "bases: [{name: ubuntu}]"), `manifest.yaml, line 1: bases: "channel" is missing`},
	} {
		_, err := charm.Read(t.files.Dir(c))
		c.Check(err, gc.ErrorMatches, `(?s)cannot read charm "[^"]*": `+t.err)
		c.Check(errors.Is(err, errors.NotValid), jc.IsTrue, gc.Commentf(t.err))
	}
	_, err := charm.Read(c.MkDir() + "/missing")
	c.Check(errors.Is(err, errors.NotFound), jc.IsTrue)
}

func (charmSuite) TestSubordinateMayRequireJujuInfo(c *gc.C) {
	ch := charmtest.New("agent", "subordinate: true", "requires: {juju-info: {interface: juju-info, scope: container}}").Charm(c)
	c.Check(strings.Count(strings.Join(ch.Meta.Hooks(), " "), "juju-info-relation-joined"), gc.Equals, 1)
}

func (charmSuite) TestCheckSupported(c *gc.C) {
	for metadata, want := range map[string]string{
		"assumes: [juju, juju >= 3.6, juju < 4]":                                        "",
		"assumes: [{any-of: [k8s-api, {all-of: [juju >= 2.9.44, juju >= 3.0-beta1]}]}]": "",

		"min-juju-version: 3.10":                  `charm "web" assumes juju >= 3.10.0, and this model offers juju 3.6.14.1 on machines`,
		"assumes: [{any-of: [juju<3, k8s-api]}]":  `.* assumes \(juju < 3.0.0 or k8s-api\), .*`,
		"assumes: [{all-of: [juju, juju < 3.6]}]": `.* assumes \(juju and juju < 3.6.0\), .*`,
		"containers: {app: {resource: image}}":    `charm "web" is for Kubernetes.*`,
	} {
		err := charmtest.New("web", metadata).Charm(c).Meta.CheckSupported(version.MustParse("3.6.14.1"))
		if want == "" {
			c.Check(err, jc.ErrorIsNil)
		} else {
			c.Check(err, gc.ErrorMatches, want)
		}
	}
}

func (charmSuite) TestSettings(c *gc.C) {
	config := full.Charm(c).Config
	fromYAML := func(text string) (charm.Settings, error) {
		root, err := yamlin.Parse("c.yaml", []byte(text))
		c.Assert(err, jc.ErrorIsNil)
		return config.ParseYAML(root)
	}
	const want = `{"debug":false,"port":9007199254740993,"ratio":2,"title":"no"}`
	settings, err := config.ParseText(map[string]string{"title": "no", "debug": "False", "port": "9007199254740993", "ratio": "2.0"})
	c.Check(err, jc.ErrorIsNil)
	c.Check(toJSON(c, settings), gc.Equals, want)
	settings, err = fromYAML("{title: no, debug: no, port: '9007199254740993', ratio: 2}")
	c.Check(err, jc.ErrorIsNil)
	c.Check(toJSON(c, settings), gc.Equals, want)

	settings, err = fromYAML("port:")
	c.Check(err, jc.ErrorIsNil)
	c.Check(settings, gc.DeepEquals, charm.Settings{"port": nil})
	_, err = fromYAML("title: x\nport: 0644")
	c.Check(err, gc.ErrorMatches, "c.yaml, line 2: port: 0644 could be decimal or octal.*")

	for pair, want := range map[string]string{
		"prot=1":        `unknown option "prot": the charm has debug, empty, .*`,
		"port=":         `option "port": want a whole number of at most 64 bits, got ""`,
		"ratio=Inf":     `option "ratio": want a number, got "Inf"`,
		"debug=2":       `option "debug": want true or false, got "2"`,
		"title=\xff":    `option "title": want UTF-8 text.*`,
		"token=hunter2": `option "token": want a secret's URI, which starts with "secret:"`,
	} {
		name, value, _ := strings.Cut(pair, "=")
		_, err := config.ParseText(map[string]string{name: value})
		c.Check(err, gc.ErrorMatches, want)
		c.Check(errors.Is(err, errors.NotValid), jc.IsTrue)
	}
}

func (charmSuite) TestURL(c *gc.C) {
	for text, want := range map[string]charm.URL{
		"local:web-0":             {Schema: "local", Name: "web"},
		"local:jammy/my-k8s-12":   {Schema: "local", Series: "jammy", Name: "my-k8s", Revision: 12},
		"ch:amd64/jammy/web-2b-7": {Schema: "ch", Architecture: "amd64", Series: "jammy", Name: "web-2b", Revision: 7},
		"ch:web":                  {Schema: "ch", Name: "web", Revision: -1},
	} {
		url, err := charm.ParseURL(text)
		c.Check(err, jc.ErrorIsNil)
		c.Check(url, gc.Equals, want)
		c.Check(url.String(), gc.Equals, text)
	}
	for _, text := range []string{"", "web", "cs:web", "local:../web-0", "local:a/b/web-0", "local:web-1-2"} {
		_, err := charm.ParseURL(text)
		c.Check(err, gc.ErrorMatches, ".* is not a charm URL: .*")
	}
}
