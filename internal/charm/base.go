package charm

import (
	"regexp"
	"slices"
	"strings"

	"github.com/grigri-dev/grigri/internal/yamlin"
)

// Base is an operating system release, such as ubuntu@24.04.
type Base struct {
	Name string `json:"name"`
	// Channel is the release, without a risk such as "/stable".
	Channel string `json:"channel"`
}

var basePattern = regexp.MustCompile(`^([a-z]+)@([a-z0-9.]+)(/[a-z]+)?$`)

// ParseBase reads the form NAME@CHANNEL.
func ParseBase(text string) (Base, error) {
	match := basePattern.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return Base{}, invalidf("%q is not a base: want a form like ubuntu@24.04", text)
	}
	return Base{Name: match[1], Channel: match[2]}, nil
}

// String is empty for the zero Base.
func (b Base) String() string {
	if b == (Base{}) {
		return ""
	}
	return b.Name + "@" + b.Channel
}

var ubuntuSeries = map[string]string{
	"trusty": "14.04", "xenial": "16.04", "bionic": "18.04", "focal": "20.04", "jammy": "22.04",
	"noble": "24.04", "oracular": "24.10", "plucky": "25.04", "questing": "25.10", "resolute": "26.04",
}

// SeriesBase returns the base that an Ubuntu code name, such as "jammy", stands for.
func SeriesBase(series string) (Base, bool) {
	channel, ok := ubuntuSeries[series]
	if !ok {
		return Base{}, false
	}
	return Base{Name: "ubuntu", Channel: channel}, true
}

// Series is the base's Ubuntu code name. It is empty if there is none.
func (b Base) Series() string {
	for series, channel := range ubuntuSeries {
		if b == (Base{Name: "ubuntu", Channel: channel}) {
			return series
		}
	}
	return ""
}

// Manifest is a built charm's manifest.yaml.
type Manifest struct {
	Bases []Platform `json:"bases,omitempty"`
}

// Platform is a base that a charm was built for.
type Platform struct {
	Base
	// Architectures is empty if any will do.
	Architectures []string `json:"architectures,omitempty"`
}

// Bases returns the bases that the charm names, the preferred one first. A
// charm that names none runs on any.
func (c *Charm) Bases() []Base {
	var bases []Base
	for _, platform := range c.Manifest.Bases {
		if !slices.Contains(bases, platform.Base) {
			bases = append(bases, platform.Base)
		}
	}
	if len(bases) > 0 {
		return bases
	}
	for _, series := range c.Meta.Series {
		if base, ok := SeriesBase(series); ok {
			bases = append(bases, base)
		}
	}
	return bases
}

func (p *parser) manifest(root yamlin.Node) Manifest {
	var m Manifest
	for _, n := range p.items(root.Get("bases")) {
		p.entries(n)
		base, err := ParseBase(p.required(n, "name") + "@" + p.required(n, "channel"))
		if err != nil {
			p.fail(n.Errorf("%v", err))
		}
		m.Bases = append(m.Bases, Platform{Base: base, Architectures: p.texts(n.Get("architectures"))})
	}
	return m
}
