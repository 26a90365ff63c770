// Package cloudconfig renders an InstanceConfig as cloud-init user-data, or as
// a plain script, for Ubuntu and Debian on amd64 and arm64.
//
// Both forms run the same installer, which is a list of quoted variables
// followed by fixed text, so nothing that an operator wrote is ever parsed as
// shell. It can be run twice. It trusts a download only if the controller's CA
// and the SHA-256 both vouch for it, and tells the controller of each step.
package cloudconfig

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/cloudconfig/instancecfg"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/internal/bootstrapparams"
	"github.com/grigri-dev/grigri/internal/sshkeys"
	"github.com/grigri-dev/grigri/names"
)

// UninstallPath is where the installer leaves UninstallScript, before it changes anything else.
const UninstallPath = "/usr/sbin/remove-juju-services"

const aptProxyPath = "/etc/apt/apt.conf.d/42-juju-proxy-settings"

var (
	//go:embed common.sh
	commonBody string
	//go:embed install.sh
	installBody string
	//go:embed uninstall.sh
	uninstallBody string
)

// Script returns a script that installs and starts the machine's agent, when
// run by sh as root. A first controller's holds its private keys.
func Script(icfg *instancecfg.InstanceConfig) ([]byte, error) {
	text, err := installer(icfg)
	return []byte(text), errors.Annotatef(err, "cannot make the installer of machine %s", icfg.MachineId)
}

// UninstallScript returns a script that removes whatever Script installed, even
// in part. It keeps the user ubuntu, other people's SSH keys and retained storage.
func UninstallScript(icfg *instancecfg.InstanceConfig) []byte {
	s := newScript()
	s.set("data", icfg.DataDir)
	s.set("logs", icfg.LogDir)
	s.set("marker", agent.UninstallMarkerPath(icfg.DataDir))
	s.set("service", icfg.MachineAgentServiceName+".service")
	s.set("apt_proxy_path", aptProxyPath)
	s.set("uninstaller_path", UninstallPath)
	return []byte(s.finish(uninstallBody))
}

// accessScript only lets the operator in, and shows which instance this is.
func accessScript(icfg *instancecfg.InstanceConfig) string {
	s := newScript()
	s.setCommon(icfg)
	return s.finish(commonBody, "make_user\n")
}

func installer(icfg *instancecfg.InstanceConfig) (string, error) {
	if err := icfg.VerifyConfig(); err != nil {
		return "", err
	}
	service, err := icfg.InitService()
	if err != nil {
		return "", err
	}
	s := newScript()
	s.setCommon(icfg)
	s.set("series", icfg.Series)
	s.set("service", service.Name)
	s.set("unit", service.Unit)
	s.set("uninstaller", string(UninstallScript(icfg)))
	s.set("uninstaller_path", UninstallPath)
	s.setPackages(icfg)
	for _, part := range []func(*instancecfg.InstanceConfig) error{s.setAgent, s.setController, s.setTools} {
		if err := part(icfg); err != nil {
			return "", err
		}
	}
	if strings.ContainsRune(s.String(), 0) {
		return "", errors.NewNotValid(nil, "a script cannot hold the character NUL")
	}
	return s.finish(commonBody, installBody), nil
}

// script collects the variables that a fixed body reads.
type script struct{ strings.Builder }

func newScript() *script {
	s := &script{}
	// These checks guess at what quoted text was meant to be.
	s.WriteString("#!/bin/sh\n# shellcheck disable=SC1003,SC1112,SC2016,SC2026,SC2089,SC2090\n")
	s.WriteString("export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\n")
	return s
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func (s *script) set(name, value string) { fmt.Fprintf(s, "%s=%s\n", name, quote(value)) }

func (s *script) setFlag(name string, on bool) {
	if on {
		s.set(name, "yes")
	} else {
		s.set(name, "")
	}
}

var padding = regexp.MustCompile(`(?m)^ *(#.*)?\n|^ +`)

// finish adds the bodies, without what only their readers need. The braces keep
// a script that was cut short from running, and its commands from reading it.
func (s *script) finish(bodies ...string) string {
	return s.String() + "{\n" + padding.ReplaceAllString(strings.Join(bodies, ""), "") + "}\n"
}

func (s *script) setCommon(icfg *instancecfg.InstanceConfig) {
	s.WriteString("set -eu\numask 022\n")
	s.set("data", icfg.DataDir)
	s.set("nonce", icfg.MachineNonce)
	s.set("keys", markKeys(icfg.AuthorizedKeys))
}

// markKeys starts each key's comment with "Juju:", by which the agent knows the
// keys that are the model's. Lines that are not keys are dropped.
func markKeys(text string) string {
	var keys []sshkeys.Key
	for line := range strings.Lines(text) {
		if key, err := sshkeys.ParseKey(line); err == nil {
			keys = append(keys, key)
		}
	}
	return sshkeys.Install("", keys)
}

func (s *script) setPackages(icfg *instancecfg.InstanceConfig) {
	s.set("proxy", icfg.ProxySettings.Script())
	s.set("apt_proxy", icfg.AptProxySettings.AptConfig())
	s.set("apt_proxy_path", aptProxyPath)
	s.set("apt_mirror", mirrorEdit(icfg.AptMirror))
	s.set("verify_host", fmt.Sprint(!icfg.DisableSSLHostnameVerification))
	s.setFlag("refresh", icfg.EnableOSRefreshUpdate)
	s.setFlag("upgrade", icfg.EnableOSUpgrade)
}

var notInURL = regexp.MustCompile(`[^\w:/@.,+=~%\[\]-]`)

// mirrorURL percent-encodes whatever sed or a list of apt sources would act on.
func mirrorURL(mirror string) string {
	return notInURL.ReplaceAllStringFunc(mirror, func(found string) string {
		return strings.ReplaceAll(fmt.Sprintf(" % X", found), " ", "%")
	})
}

// mirrorEdit is a sed program that points a list of apt sources at the mirror.
func mirrorEdit(mirror string) string {
	if mirror == "" {
		return ""
	}
	const archives = `https?://[a-z0-9.-]*(archive\.ubuntu\.com/ubuntu|ports\.ubuntu\.com/ubuntu-ports|debian\.org/debian)/?`
	return "s#" + archives + "( |$)#" + mirrorURL(mirror) + `\2#`
}

func (s *script) setAgent(icfg *instancecfg.InstanceConfig) error {
	tag := names.NewMachineTag(icfg.MachineId)
	conf, err := icfg.AgentConfig(tag, icfg.AgentVersion().Number)
	if err != nil {
		return err
	}
	conf.Values[agent.AgentServiceName] = icfg.MachineAgentServiceName
	if icfg.MachineContainerType != "" {
		conf.Values[agent.ContainerType] = icfg.MachineContainerType
	}
	text, err := conf.Render()
	if err != nil {
		return err
	}
	var bootstrap []byte
	if icfg.Bootstrap {
		if bootstrap, err = bootstrapparams.Render(icfg); err != nil {
			return err
		}
	}
	identity := sha256.Sum256(fmt.Appendln(nil, conf.Model, tag, conf.Nonce))
	s.set("identity", fmt.Sprintf("%x", identity[:12]))
	s.set("tag", tag.String())
	s.set("logs", icfg.LogDir)
	s.set("marker", agent.UninstallMarkerPath(icfg.DataDir))
	s.set("spool", icfg.MetricsSpoolDir)
	s.set("conf", string(text))
	s.set("conf_path", agent.ConfigPath(icfg.DataDir, tag))
	s.set("params", string(bootstrap))
	s.set("params_path", path.Join(icfg.DataDir, bootstrapparams.File))
	return nil
}

// setController says how the installer reaches the controller. A first controller has nobody to report to.
func (s *script) setController(icfg *instancecfg.InstanceConfig) error {
	info := icfg.APIInfo
	var urls []string
	var login string
	if !icfg.Bootstrap {
		if strings.ContainsFunc(icfg.MachineNonce, unicode.IsControl) {
			return errors.NotValidf("nonce %q", icfg.MachineNonce)
		}
		for _, address := range icfg.ApiHostAddrs() {
			urls = append(urls, "https://"+address+"/model/"+info.ModelTag.Id()+"/boot")
		}
		login = fmt.Sprintf("Authorization: Basic %s\n%s: %s\n",
			base64.StdEncoding.EncodeToString([]byte(info.Tag.String()+":"+info.Password)), params.NonceHeader, icfg.MachineNonce)
	}
	s.set("ca", info.CACert)
	s.set("login", login)
	s.set("report_urls", strings.Join(urls, " "))
	return checkURLs(urls)
}

var urlPattern = regexp.MustCompile(`^(https://([\w.-]+|\[[\w:.%]+\]):\d+|file://)/[\w/.,:@%+=~-]*$`)

// checkURLs makes sure that a list survives being split at spaces.
func checkURLs(urls []string) error {
	for _, url := range urls {
		if !urlPattern.MatchString(url) {
			return errors.NewNotValid(nil, fmt.Sprintf("cannot use the URL %q: want https://HOST:PORT/PATH or file:///PATH", url))
		}
	}
	return nil
}

func (s *script) setTools(icfg *instancecfg.InstanceConfig) error {
	s.WriteString("choose_tools() {\ncase $arch in\n")
	for rest := icfg.ToolsList(); len(rest) > 0; {
		archive := *rest[0]
		var urls []string
		rest = slices.DeleteFunc(rest, func(entry *tools.Tools) bool {
			same := entry.Version == archive.Version
			if same {
				urls = append(urls, entry.URL)
			}
			return same
		})
		if err := checkURLs(urls); err != nil {
			return err
		}
		fmt.Fprintf(s, "%s) version=%s sha256=%s size=%d urls=%s ;;\n", quote(archive.Version.Arch),
			quote(archive.Version.String()), quote(archive.SHA256), archive.Size, quote(strings.Join(urls, " ")))
	}
	s.WriteString("*) version='' ;;\nesac\n}\n")
	return nil
}
