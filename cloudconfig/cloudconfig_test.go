package cloudconfig_test

import (
	"compress/gzip"
	"encoding/base64"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/cloudconfig"
	"github.com/grigri-dev/grigri/cloudconfig/instancecfg"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/internal/bootstrapparams"
	"github.com/grigri-dev/grigri/names"
)

const extra = `#cloud-config
packages: [jq]
package_update: yes
preruncmd:
  - &first echo before
  - [chmod, 0644, /etc/motd]
postruncmd: [true, *first]
runcmd: [echo plain]
write_files:
  - {path: /etc/motd, permissions: "0644", content: hello}
`

func (s *suite) TestPassesShellcheck(c *gc.C) {
	need(c, "shellcheck")
	controller := s.controller(c)
	for _, text := range []string{
		script(c, s.machine(c)), script(c, s.oddMachine(c)), script(c, controller),
		parse(c, userData(c, controller)).Files[0].Content, string(cloudconfig.UninstallScript(controller)),
	} {
		runOn(c, "script", text, "shellcheck", "script")
	}
}

func (s *suite) TestPassesCloudInitsSchema(c *gc.C) {
	need(c, "cloud-init")
	full := s.oddMachine(c)
	full.CloudInitUserData, full.MachineContainerHostname = extra, "juju-7"
	for _, icfg := range []*instance{s.machine(c), full, s.controller(c)} {
		out := runOn(c, "user-data", userData(c, icfg), "cloud-init", "schema", "--config-file", "user-data")
		c.Check(out, jc.Contains, "Valid")
	}
}

func (s *suite) TestUnitPassesSystemdAnalyze(c *gc.C) {
	need(c, "systemd-analyze")
	icfg := s.machine(c)
	icfg.DataDir = filepath.Join(c.MkDir(), "100% my data")
	c.Assert(os.MkdirAll(icfg.ToolsDir(), 0o755), jc.ErrorIsNil)
	c.Assert(os.WriteFile(filepath.Join(icfg.ToolsDir(), "jujud"), []byte("#!/bin/sh\n"), 0o755), jc.ErrorIsNil)
	const name = "jujud-machine-7.service"
	text := script(c, icfg)
	c.Check(variable(c, text, "service"), gc.Equals, name)
	c.Check(runOn(c, name, variable(c, text, "unit"), "systemd-analyze", "verify", "./"+name), gc.Not(jc.Contains), name)
}

func (s *suite) TestOddTextStaysText(c *gc.C) {
	icfg := s.oddMachine(c)
	text := script(c, icfg)
	c.Check(variable(c, text, "nonce"), gc.Equals, oddLine)
	c.Check(variable(c, text, "logs"), gc.Equals, "/"+oddText)
	c.Check(variable(c, text, "keys"), gc.Equals, strings.Replace(strings.Split(icfg.AuthorizedKeys, "\n")[0], " it's", " Juju:it's", 1)+"\n")
	c.Check(runOn(c, "proxy", variable(c, text, "proxy"), "sh", "-c", `. ./proxy; printenv HTTP_PROXY no_proxy`), gc.Equals, oddText+"\n"+oddLine+"\n")
	c.Check(variable(c, text, "apt_proxy"), gc.Matches, `Acquire::http::Proxy "http://it's%20%22[^\s"]*";\n`)

	path := filepath.Join(c.MkDir(), "agent.conf")
	c.Assert(os.WriteFile(path, []byte(variable(c, text, "conf")), 0o600), jc.ErrorIsNil)
	conf, err := agent.Read(path)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(conf.Values, jc.DeepEquals, map[string]string{"ODD": oddText, "AGENT_SERVICE_NAME": "jujud-machine-7"})

	icfg.ProxySettings.Http = "a\x00b"
	_, err = cloudconfig.Script(icfg)
	c.Check(err, gc.ErrorMatches, "cannot make the installer of machine 7: a script cannot hold the character NUL")
}

func (s *suite) TestEachArchitectureGetsItsOwnArchive(c *gc.C) {
	icfg := s.machine(c)
	text := script(c, icfg)
	for _, archive := range icfg.ToolsList() {
		chosen := variable(c, text, "(arch="+archive.Version.Arch+`; choose_tools; echo "$version $sha256 $urls")`)
		c.Check(strings.Fields(chosen), jc.DeepEquals, []string{archive.Version.String(), archive.SHA256, archive.URL})
	}
}

func (s *suite) TestMirrorReplacesOnlyTheMainArchive(c *gc.C) {
	icfg := s.machine(c)
	icfg.AptMirror = "http://mirror/a&b#c d"
	const sources = `deb http://gb.archive.ubuntu.com/ubuntu/ noble main
URIs: http://deb.debian.org/debian
URIs: http://deb.debian.org/debian-security
deb https://ppa.example/ubuntu noble main
`
	c.Check(runOn(c, "sources", sources, "sed", "-E", variable(c, script(c, icfg), "apt_mirror"), "sources"), gc.Equals,
		strings.NewReplacer("http://gb.archive.ubuntu.com/ubuntu/", "http://mirror/a%26b%23c%20d",
			"http://deb.debian.org/debian\n", "http://mirror/a%26b%23c%20d\n").Replace(sources))
}

func (s *suite) TestBothFormsRunTheSameInstallerAndFitEC2(c *gc.C) {
	icfg := s.machine(c)
	icfg.AuthorizedKeys = publicKey(c)
	text := userData(c, icfg)
	c.Check(text, jc.HasPrefix, "#cloud-config\n")
	c.Check(len(text), jc.LessThan, cloudconfig.MaxUserData)
	c.Check(parse(c, text).Files[0].Content, gc.Equals, script(c, icfg))

	for range 10 {
		icfg.AuthorizedKeys += "\n" + publicKey(c)
	}
	text = userData(c, icfg)
	c.Check(len(text), jc.LessThan, cloudconfig.MaxUserData)
	installer := parse(c, text).Files[0]
	c.Assert(installer.Encoding, gc.Equals, "gz+b64")
	zip, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(installer.Content)))
	c.Assert(err, jc.ErrorIsNil)
	unpacked, err := io.ReadAll(zip)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(string(unpacked), gc.Equals, script(c, icfg))
}

func (s *suite) TestAControllersSecretsAreOnlyInItsScript(c *gc.C) {
	icfg := s.controller(c)
	text, private := userData(c, icfg), script(c, icfg)
	for _, secret := range []string{"PRIVATE KEY", icfg.APIInfo.Password, icfg.StoreInfo.Password} {
		c.Check(private, jc.Contains, secret)
		c.Check(text, gc.Not(jc.Contains), secret)
	}
	c.Check(text, jc.Contains, icfg.AuthorizedKeys)

	params, err := bootstrapparams.Parse([]byte(variable(c, private, "params")))
	c.Assert(err, jc.ErrorIsNil)
	c.Check([]string{params.ControllerName, params.Instance.ID, params.HostedModelName}, jc.DeepEquals, []string{oddText, "i-0", "default"})
}

func (s *suite) TestOperatorsUserDataIsMerged(c *gc.C) {
	icfg := s.machine(c)
	icfg.CloudInitUserData = extra
	text := userData(c, icfg)
	doc := parse(c, text)
	c.Check(doc.Commands, jc.DeepEquals, []any{
		"echo before", []any{"chmod", "0644", "/etc/motd"}, "sh /run/grigri-install || exit", "echo plain", "true", "echo before",
	})
	c.Assert(doc.Files, gc.HasLen, 2)
	c.Check(doc.Files[1].Path, gc.Equals, "/etc/motd")
	c.Check(text, jc.Contains, "\npackage_update: yes\npackages: [jq]\n")

	icfg.CloudInitUserData = "\ufeff" + strings.ReplaceAll(extra, "\n", "\r\n")
	c.Check(userData(c, icfg), gc.Equals, text)

	for given, want := range map[string]string{
		"#!/bin/sh\necho hi":             "must be plain cloud-config.*",
		"## template: jinja\na: b":       "must be plain cloud-config.*",
		"- a":                            "line 1: want a map.*",
		"\npreruncmd: echo hi":           "line 2: preruncmd: want a list.*",
		"postruncmd:\n- echo note: hi":   `line 2: postruncmd: want a command; put one that holds ": " in quotes`,
		"write_files: [{content: x}]":    "want a map with a path",
		"packages: [a]\npackages: [b]":   "line 2.*",
		"\u200bpackages: [a]":            "look for stray or invisible characters",
		"preruncmd:\n- [echo, {a: b}]":   "want a command.*",
		"preruncmd:\n- [echo, [a, b]]\n": "want a command.*",
	} {
		_, err := config.New(map[string]string{"cloudinit-userdata": given})
		c.Check(err, gc.ErrorMatches, `cannot set "cloudinit-userdata": .*`+want, gc.Commentf("%q", given))
	}
}

func (s *suite) TestUnverifiableDownloadsAreRefused(c *gc.C) {
	for _, url := range []string{"", "http://127.0.0.1:1/tools", "https://127.0.0.1:1/a b", "https://127.0.0.1:1/*"} {
		icfg := s.machine(c)
		c.Assert(icfg.SetTools(tools.List{{Version: icfg.AgentVersion(), URL: url}}), jc.ErrorIsNil)
		_, err := cloudconfig.CloudConfig(icfg)
		c.Check(err, gc.ErrorMatches, "cannot make the user-data of machine 7: cannot use the URL .*")
	}
	_, err := cloudconfig.Script(&instance{MachineId: "7"})
	c.Check(err, gc.ErrorMatches, ".*: invalid machine configuration: missing var directory")
}

func (s *suite) TestEveryFieldHasAnEffect(c *gc.C) {
	const otherUUID = "07e40000-0000-4000-8000-000000000003"
	settings, err := config.New(map[string]string{"a": "b"})
	c.Assert(err, jc.ErrorIsNil)
	changes := map[string]func(*instance){
		"Tags":          func(i *instance) { i.Tags = map[string]string{"a": "b"} },
		"Jobs":          func(i *instance) { i.Jobs = i.Jobs[:1] },
		"ControllerTag": func(i *instance) { i.ControllerTag = names.NewControllerTag(otherUUID) },
		"APIInfo":       func(i *instance) { i.APIInfo = new(*i.APIInfo); i.APIInfo.Password = "other" },
		"StoreInfo": func(i *instance) {
			i.StoreInfo = &instancecfg.StoreInfo{CACert: "other", Password: i.StoreInfo.Password}
		},
		"MachineId":         func(i *instance) { i.MachineId = "3" },
		"AuthorizedKeys":    func(i *instance) { i.AuthorizedKeys = publicKey(c) },
		"AgentEnvironment":  func(i *instance) { i.AgentEnvironment = nil },
		"CloudInitUserData": func(i *instance) { i.CloudInitUserData = extra },
		"ProxySettings":     func(i *instance) { i.ProxySettings.Ftp = "other" },
		"AptProxySettings":  func(i *instance) { i.AptProxySettings.Ftp = "other" },
		"Bootstrap": func(i *instance) {
			tag := names.NewMachineTag("0")
			i.Bootstrap, i.StateServingInfo, i.HostedModelConfig, i.APIInfo, i.StoreInfo = false, nil, nil, new(*i.APIInfo), new(*i.StoreInfo)
			i.APIInfo.Addrs, i.APIInfo.Tag, i.StoreInfo.Addrs, i.StoreInfo.Tag = []string{"a:1"}, tag, []string{"a:2"}, tag
		},
		"StateServingInfo": func(i *instance) { i.StateServingInfo = new(*i.StateServingInfo); i.StateServingInfo.APIPort++ },
		"Cloud":            func(i *instance) { i.Cloud.Name = "other" },
		"Addresses":        func(i *instance) { i.Addresses = []instancecfg.Address{{Value: "other"}} },
		"Config":           func(i *instance) { i.Config = &instancecfg.ModelConfig{Settings: settings} },
		"HostedModelConfig": func(i *instance) {
			i.HostedModelConfig = map[string]any{"name": "default", "uuid": modelUUID, "a": "b"}
		},
		"ModelDefaults":    func(i *instance) { i.ModelDefaults = settings },
		"Constraints":      func(i *instance) { i.Constraints.Mem = new(uint64(1)) },
		"ModelConstraints": func(i *instance) { i.ModelConstraints.Mem = new(uint64(1)) },
	}
	original := s.controller(c)
	before := userData(c, original) + script(c, original)
	for _, field := range reflect.VisibleFields(reflect.TypeFor[instance]()) {
		changed := *original
		switch value := reflect.ValueOf(&changed).Elem().FieldByIndex(field.Index); {
		case !field.IsExported():
			continue
		case changes[field.Name] != nil:
			changes[field.Name](&changed)
		case value.Kind() == reflect.Bool:
			value.SetBool(!value.Bool())
		default:
			value.SetString(value.String() + "x")
		}
		c.Check(userData(c, &changed)+script(c, &changed) != before, jc.IsTrue, gc.Commentf("%s has no effect", field.Name))
	}
}
