package config

import (
	"net/url"
	"slices"
	"strings"

	"github.com/juju/errors"
)

// The keys that choose an LXD machine's image, and say which instances are destroyed.
const (
	HarvestModeKey      = "provisioner-harvest-mode"
	ImageMetadataURLKey = "image-metadata-url"
	ImageStreamKey      = "image-stream"
	LXDImageKey         = "lxd-image"
)

// LXDImage is the alias or fingerprint of the local image that every LXD machine boots. It may be empty.
func (m Model) LXDImage() string { return get[string](m, LXDImageKey) }

// ImageMetadataURL is a simplestreams server that replaces Ubuntu's. It may be empty.
func (m Model) ImageMetadataURL() string { return get[string](m, ImageMetadataURLKey) }

// ImageStream is "released" or "daily".
func (m Model) ImageStream() string { return get[string](m, ImageStreamKey) }

// HarvestDestroyed reports whether the instance of a removed machine is destroyed.
func (m Model) HarvestDestroyed() bool { return m.harvests("destroyed") }

// HarvestUnknown reports whether an instance of the model that has no machine is destroyed.
func (m Model) HarvestUnknown() bool { return m.harvests("unknown") }

func (m Model) harvests(kind string) bool {
	mode := get[string](m, HarvestModeKey)
	return mode == kind || mode == "all"
}

func parseChoice(choices ...string) func(string) (any, error) {
	return func(text string) (any, error) {
		if !slices.Contains(choices, text) {
			return nil, errors.Errorf("want one of %s, got %q", strings.Join(choices, ", "), text)
		}
		return text, nil
	}
}

func parseImageServer(text string) (any, error) {
	if parsed, err := url.Parse(text); text != "" && (err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http") {
		return nil, errors.Errorf("want a URL such as https://images.example/releases, got %q", text)
	}
	return text, nil
}
