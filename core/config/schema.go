package config

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/internal/yamlin"
)

// The keys that have a getter on Model.
const (
	AllowUnconfinedKey          = "allow-unconfined"
	AutomaticallyRetryHooksKey  = "automatically-retry-hooks"
	DefaultBaseKey              = "default-base"
	LoggingConfigKey            = "logging-config"
	UpdateStatusHookIntervalKey = "update-status-hook-interval"
)

const loopbackHosts = "127.0.0.1,localhost,::1"

type field struct {
	fallback any
	parse    func(text string) (any, error)
}

var schema = map[string]field{
	AllowUnconfinedKey:          {false, parseBool},
	AutomaticallyRetryHooksKey:  {true, parseBool},
	CharmhubURLKey:              {"https://api.charmhub.io", parseCharmhubURL},
	DefaultBaseKey:              {"", parseBase},
	HarvestModeKey:              {"destroyed", parseChoice("destroyed", "unknown", "all", "none")},
	ImageMetadataURLKey:         {"", parseImageServer},
	ImageStreamKey:              {"released", parseChoice("released", "daily")},
	LXDImageKey:                 {"", parseLine},
	FirewallModeKey:             {FirewallNone, parseFirewallMode},
	LoggingConfigKey:            {"<root>=INFO", parseLogging},
	LostUnitTimeoutKey:          {"10m", parseAge},
	MaxActionResultsAgeKey:      {"336h", parseAge},
	MaxActionResultsSizeKey:     {"128M", parseByteSize},
	MaxStatusHistoryAgeKey:      {"336h", parseAge},
	MaxStatusHistorySizeKey:     {"128M", parseByteSize},
	MetricsCollectorURLKey:      {"", parseOptionalURL},
	UpdateStatusHookIntervalKey: {"5m", parseInterval},
	AgentMetadataURLKey:         {"", parseOptionalURL},
	AptMirrorKey:                {"", parseMirror},
	AuthorizedKeysKey:           {"", parseKeys},
	BootTimeoutKey:              {"20m", parseBootTimeout},
	CloudInitUserDataKey:        {"", parseUserData},
	EnableOSRefreshUpdateKey:    {true, parseBool},
	EnableOSUpgradeKey:          {true, parseBool},
	PreferIPv6Key:               {false, parseBool},
	ResourceTagsKey:             {"", parseTags},
	SSLHostnameVerificationKey:  {true, parseBool},
	"apt-http-proxy":            {"", parseLine},
	"apt-https-proxy":           {"", parseLine},
	"apt-ftp-proxy":             {"", parseLine},
	"apt-no-proxy":              {"", parseLine},
	"http-proxy":                {"", parseLine},
	"https-proxy":               {"", parseLine},
	"ftp-proxy":                 {"", parseLine},
	"no-proxy":                  {loopbackHosts, parseLine},
	"juju-http-proxy":           {"", parseLine},
	"juju-https-proxy":          {"", parseLine},
	"juju-ftp-proxy":            {"", parseLine},
	"juju-no-proxy":             {loopbackHosts, parseLine},
}

// Known reports whether Grigri acts on key.
func Known(key string) bool {
	_, ok := schema[key]
	return ok
}

// Fixed reports whether key is a fact about the model. Clients see such keys
// among its configuration, but a Model never holds them.
func Fixed(key string) bool {
	return key == "name" || key == "uuid" || key == "type" || key == "agent-version"
}

func checkKey(key string) error {
	if Fixed(key) {
		return errors.New("it describes the model, and is not a setting")
	}
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return errors.New("a key is one word, such as logging-config")
	}
	return nil
}

// convert gives a value its key's type. The result shares nothing with value.
func convert(key string, value any) (any, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return nil, errors.Trace(err)
	}
	var plain any
	if err := decodeJSON(data, &plain); err != nil {
		return nil, err
	}
	field, known := schema[key]
	if !known || plain == nil {
		return plain, nil
	}
	switch plain.(type) {
	case []any, map[string]any:
		return nil, errors.New("want a single value, got a list or a map")
	}
	text := fmt.Sprint(plain)
	// In YAML, even the space at either end has a meaning.
	if key != CloudInitUserDataKey {
		text = strings.TrimSpace(text)
	}
	return field.parse(text)
}

func parseBool(text string) (any, error) {
	value, ok := yamlin.ParseBool(text)
	if !ok {
		return nil, errors.Errorf("want true or false, got %q", text)
	}
	return value, nil
}

var basePattern = regexp.MustCompile(`^[a-z]+@[a-z0-9.]+(/[a-z]+)?$`)

func parseBase(text string) (any, error) {
	if text != "" && !basePattern.MatchString(text) {
		return nil, errors.Errorf("want a base such as ubuntu@24.04, got %q", text)
	}
	return text, nil
}

func parseLogging(text string) (any, error) {
	if _, err := loggo.ParseConfigString(text); err != nil {
		return nil, errors.Errorf(`%v; want levels such as "<root>=INFO;unit=DEBUG"`, err)
	}
	return text, nil
}

// parseInterval allows seconds, which charms' test suites use to hurry a model along.
func parseInterval(text string) (any, error) {
	interval, err := time.ParseDuration(text)
	if err != nil || interval < time.Second || interval > time.Hour {
		return nil, errors.Errorf("want a duration from 1s to 60m, such as 5m, got %q", text)
	}
	return text, nil
}

// parseLine keeps out what an environment variable cannot hold.
func parseLine(text string) (any, error) {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return nil, errors.Errorf("want one line of text, got %q", text)
	}
	return text, nil
}
