package cloudconfig_test

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	jc "github.com/juju/testing/checkers"
	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/ssh"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/cloudconfig"
	"github.com/grigri-dev/grigri/cloudconfig/instancecfg"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/proxy"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/names"
)

func Test(t *testing.T) { gc.TestingT(t) }

const (
	controllerUUID = "c0117011-0000-4000-8000-000000000001"
	modelUUID      = "defa0170-0000-4000-8000-000000000002"

	// oddLine and oddText would each make the file "ran" if a shell took them for code.
	oddLine = `it's "$(touch ran)" ` + "`touch ran`" + ` \' $HOME; touch ran # & % ü ’`
	oddText = oddLine + "\n'\ntouch ran\nEOF\n  }\n\n# x\n\\"
)

type instance = instancecfg.InstanceConfig

type suite struct{ ca pki.KeyPair }

var _ = gc.Suite(&suite{})

func (s *suite) SetUpSuite(c *gc.C) {
	ca, err := pki.NewCA("test", time.Now())
	c.Assert(err, jc.ErrorIsNil)
	s.ca = ca.PEM()
}

// publicKey returns what looks like a 4096-bit RSA key, the longest in common use.
func publicKey(c *gc.C) string {
	modulus := make([]byte, 512)
	_, _ = rand.Read(modulus)
	key, err := ssh.NewPublicKey(&rsa.PublicKey{N: new(big.Int).SetBytes(modulus), E: 65537})
	c.Assert(err, jc.ErrorIsNil)
	return key.Type() + " " + base64.StdEncoding.EncodeToString(key.Marshal())
}

func addTools(c *gc.C, icfg *instance, prefix string) {
	for _, arch := range []string{"amd64", "arm64"} {
		v := version.Binary{Number: version.Current(), Release: "ubuntu", Arch: arch}
		c.Assert(icfg.AddTools(tools.List{{Version: v, URL: prefix + v.String(), SHA256: strings.Repeat(arch[:1]+arch[4:], 32), Size: 1}}), jc.ErrorIsNil)
	}
}

func (s *suite) machine(c *gc.C) *instance {
	icfg, err := instancecfg.NewInstanceConfig(names.NewControllerTag(controllerUUID), "7", "nonce", "", nil, &api.Info{
		Addrs: []string{"127.0.0.1:1", "[::1]:1"}, CACert: s.ca.Cert, ModelTag: names.NewModelTag(modelUUID),
		Tag: names.NewMachineTag("7"), Password: "the-first-password",
	})
	c.Assert(err, jc.ErrorIsNil)
	addTools(c, icfg, "https://127.0.0.1:1/model/"+modelUUID+"/tools/")
	return icfg
}

// oddMachine has awkward text wherever an operator can put it.
func (s *suite) oddMachine(c *gc.C) *instance {
	icfg := s.machine(c)
	icfg.MachineNonce, icfg.AuthorizedKeys = oddLine, publicKey(c)+" "+oddLine+"\n"+oddText
	icfg.ProxySettings = proxy.Settings{Http: oddText, NoProxy: oddLine}
	icfg.AptProxySettings, icfg.AptMirror = icfg.ProxySettings, "http://"+oddText
	icfg.Tags, icfg.AgentEnvironment = map[string]string{oddText: oddText}, map[string]string{"ODD": oddText}
	icfg.LogDir, icfg.CloudInitOutputLog, icfg.Series = "/"+oddText, "/"+oddLine, oddText
	return icfg
}

func (s *suite) controller(c *gc.C) *instance {
	icfg, err := instancecfg.NewBootstrapInstanceConfig(names.NewControllerTag(controllerUUID), constraints.Value{}, constraints.Value{}, "")
	c.Assert(err, jc.ErrorIsNil)
	icfg.InstanceId, icfg.ControllerName = "i-0", oddText
	icfg.HostedModelConfig = map[string]any{"name": "default", "uuid": modelUUID}
	addTools(c, icfg, "file:///uploads/")
	c.Assert(instancecfg.FinishInstanceConfig(icfg, instancecfg.ModelConfig{
		UUID: modelUUID, AgentVersion: version.Current(), SystemKey: publicKey(c),
		CACert: s.ca.Cert, CAPrivateKey: s.ca.Key, AdminSecret: "the-admin-secret",
	}), jc.ErrorIsNil)
	return icfg
}

func script(c *gc.C, icfg *instance) string {
	text, err := cloudconfig.Script(icfg)
	c.Assert(err, jc.ErrorIsNil)
	return string(text)
}

func userData(c *gc.C, icfg *instance) string {
	text, err := cloudconfig.CloudConfig(icfg)
	c.Assert(err, jc.ErrorIsNil)
	return string(text)
}

// document is the part of a cloud-config that Grigri writes.
type document struct {
	Files    []struct{ Path, Encoding, Content string } `yaml:"write_files"`
	Commands []any                                      `yaml:"runcmd"`
}

func parse(c *gc.C, text string) (doc document) {
	c.Assert(yaml.Unmarshal([]byte(text), &doc), jc.ErrorIsNil)
	return doc
}

func need(c *gc.C, program string) {
	if _, err := exec.LookPath(program); err != nil {
		c.Skip(program + " is not installed")
	}
}

// runOn writes content to a file of the given name, and runs a command in that directory.
func runOn(c *gc.C, name, content string, command ...string) string {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = c.MkDir()
	c.Assert(os.WriteFile(filepath.Join(cmd.Dir, name), []byte(content), 0o644), jc.ErrorIsNil)
	out, err := cmd.CombinedOutput()
	c.Check(err, jc.ErrorIsNil, gc.Commentf("%s", out))
	c.Check(filepath.Join(cmd.Dir, "ran"), jc.DoesNotExist)
	return string(out)
}

// variable runs only the assignments at the top of a script, and returns what sh makes of one.
func variable(c *gc.C, script, name string) string {
	header := script[:strings.LastIndex(script, "\n{\nas_ubuntu()")]
	return runOn(c, "header", header, "sh", "-c", `. ./header; printf %s "$`+name+`"`)
}
