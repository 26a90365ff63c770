// Package proxy holds a model's proxy settings, and writes them in the forms
// that shells and apt read. Whatever a setting holds stays text in both.
package proxy

import (
	"fmt"
	"strings"
)

// Settings has the URL of the proxy for each scheme. An empty one means none.
type Settings struct {
	Http  string
	Https string
	Ftp   string
	// NoProxy lists, with commas, the hosts that are reached directly.
	NoProxy string
}

// HasProxy reports whether any scheme has a proxy.
func (s Settings) HasProxy() bool { return s.Http != "" || s.Https != "" || s.Ftp != "" }

type setting struct{ scheme, value string }

func (s Settings) proxies() []setting {
	return []setting{{"http", s.Http}, {"https", s.Https}, {"ftp", s.Ftp}}
}

// Script returns shell commands that export the usual variables, in both
// cases. It is empty if there is no proxy.
func (s Settings) Script() string {
	var script strings.Builder
	for _, p := range append(s.proxies(), setting{"no", s.NoProxy}) {
		if name := p.scheme + "_proxy"; p.value != "" && s.HasProxy() {
			quoted := "'" + strings.ReplaceAll(p.value, "'", `'\''`) + "'"
			fmt.Fprintf(&script, "export %s=%s\nexport %s=\"$%[1]s\"\n", name, quoted, strings.ToUpper(name))
		}
	}
	return script.String()
}

// AptConfig returns a file for /etc/apt/apt.conf.d. It is empty if there is no proxy.
func (s Settings) AptConfig() string {
	var config strings.Builder
	for _, p := range s.proxies() {
		if p.value == "" {
			continue
		}
		if !strings.Contains(p.value, "://") {
			p.value = "http://" + p.value
		}
		fmt.Fprintf(&config, "Acquire::%s::Proxy \"%s\";\n", p.scheme, aptText(p.value))
		for host := range strings.SplitSeq(s.NoProxy, ",") {
			// apt knows neither patterns nor networks, and its keys cannot hold a colon.
			if host = strings.TrimSpace(host); host != "" && strings.Trim(strings.ToLower(host), hostCharacters) == "" {
				fmt.Fprintf(&config, "Acquire::%s::Proxy::%s \"DIRECT\";\n", p.scheme, host)
			}
		}
	}
	return config.String()
}

const hostCharacters = "abcdefghijklmnopqrstuvwxyz0123456789.-_"

// aptText percent-encodes what would end a quoted URL, since apt has no escapes.
func aptText(url string) string {
	var text strings.Builder
	for _, b := range []byte(url) {
		if b <= ' ' || b > '~' || b == '"' || b == '\\' {
			fmt.Fprintf(&text, "%%%02X", b)
		} else {
			text.WriteByte(b)
		}
	}
	return text.String()
}
