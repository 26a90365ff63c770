// Package controllerconfig holds the settings of a controller that can change
// while it runs. Every key has an effect, and any other is refused.
package controllerconfig

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/cloud"
)

const (
	maxDebugLogDurationKey = "max-debug-log-duration"
	publicDNSAddressKey    = "public-dns-address"
)

type field struct {
	fallback string
	check    func(text string) error
}

var schema = map[string]field{
	maxDebugLogDurationKey: {"0s", checkDuration},
	publicDNSAddressKey:    {"", checkHostPort},

	modelLogsSizeKey:      {"256M", sizeUpTo(maxLogsSize)},
	maxLogsSizeKey:        {"4G", sizeUpTo(maxLogsSize)},
	maxLogsAgeKey:         {"72h", checkDuration},
	ModelSecretsSizeKey:   {"64M", sizeUpTo(AllSecretsSize)},
	ModelUnitStateSizeKey: {"128M", sizeUpTo(AllUnitStateSize)},
	pruneTxnIntervalKey:   {"5m", checkInterval},
}

// Config is the values that were set, as text. The zero Config has every default.
type Config map[string]string

// Keys returns the keys that can be set, in order.
func Keys() []string { return slices.Sorted(maps.Keys(schema)) }

// Apply returns a copy of c with changes made. A nil value resets its key.
// Errors satisfy errors.NotValid.
func (c Config) Apply(changes map[string]any) (Config, error) {
	next := Config{}
	maps.Copy(next, c)
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		field, known := schema[key]
		if !known {
			return nil, errors.NewNotValid(nil, fmt.Sprintf(
				"cannot set %.100q: it is fixed at bootstrap, or unknown\nThese can change: %s.", key, strings.Join(Keys(), ", ")))
		}
		if changes[key] == nil {
			delete(next, key)
			continue
		}
		next[key] = strings.TrimSpace(fmt.Sprint(changes[key]))
		if err := field.check(next[key]); err != nil {
			return nil, errors.NewNotValid(err, fmt.Sprintf("cannot set %q", key))
		}
	}
	return next, nil
}

// All returns the value in effect for every key.
func (c Config) All() map[string]any {
	values := map[string]any{}
	for key := range schema {
		values[key] = c.text(key)
	}
	return values
}

func (c Config) text(key string) string {
	if text, ok := c[key]; ok {
		return text
	}
	return schema[key].fallback
}

// MaxDebugLogDuration is how long one stream of the log may last. Zero is for ever.
func (c Config) MaxDebugLogDuration() time.Duration { return c.duration(maxDebugLogDurationKey) }

func (c Config) duration(key string) time.Duration {
	duration, _ := time.ParseDuration(c.text(key)) // Apply checked it.
	return duration
}

// PublicAddresses has the host:port, if any, that users are told of beside the controller's own.
func (c Config) PublicAddresses() []string { return strings.Fields(c.text(publicDNSAddressKey)) }

func checkDuration(text string) error {
	if limit, err := time.ParseDuration(text); err != nil || limit < 0 {
		return errors.Errorf("want a duration such as 24h, or 0 for no limit, got %.100q", text)
	}
	return nil
}

func checkHostPort(text string) error {
	if text == "" {
		return nil
	}
	host, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = cloud.ParseAddress(host)
	}
	if number, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || number == 0 || len(strings.Fields(text)) > 1 {
		return errors.Errorf("want HOST:PORT, such as ctl.example.com:17070, got %.100q", text)
	}
	return nil
}
