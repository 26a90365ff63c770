// Package config holds a model's configuration.
//
// A Model is immutable and always valid. The keys that Grigri acts on have a
// type and a default; any other key is kept as given, because Juju's clients
// set keys of their own.
package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
)

// maxSize bounds a model's configuration, as JSON.
const maxSize = 1 << 20

// Model is the values that were set on a model. The zero Model has every default.
type Model struct {
	values map[string]any
}

// New returns a Model with the given values. Each is text as typed, or a
// value as encoding/json decodes it.
func New[V any](values map[string]V) (Model, error) {
	set := make(map[string]any, len(values))
	for key, value := range values {
		set[key] = value
	}
	return Model{}.Apply(set, nil)
}

// Apply returns a copy of m with some keys set and others reset. A null value
// resets its key. Errors satisfy errors.NotValid.
func (m Model) Apply(set map[string]any, reset []string) (Model, error) {
	values := m.Explicit()
	for _, key := range reset {
		if err := checkKey(key); err != nil {
			return Model{}, errors.NewNotValid(err, fmt.Sprintf("cannot reset %q", key))
		}
		delete(values, key)
	}
	for _, key := range slices.Sorted(maps.Keys(set)) {
		value, err := convert(key, set[key])
		if err != nil {
			return Model{}, errors.NewNotValid(err, fmt.Sprintf("cannot set %q", key))
		}
		if value == nil {
			delete(values, key)
		} else {
			values[key] = value
		}
	}
	if data, err := json.Marshal(values); err != nil || len(data) > maxSize {
		return Model{}, errors.NewNotValid(err, "cannot set model config: it would exceed the limit of 1 MiB")
	}
	return Model{values: values}, nil
}

// Inherit returns m with the values of defaults for the keys that m does not set.
func (m Model) Inherit(defaults Model) Model {
	if len(defaults.values) == 0 && m.values != nil {
		return m
	}
	values := defaults.Explicit()
	maps.Copy(values, m.values)
	return Model{values: values}
}

// Explicit returns the values that were set. Nested values must not be changed.
func (m Model) Explicit() map[string]any {
	values := make(map[string]any, len(m.values))
	maps.Copy(values, m.values)
	return values
}

// All returns the values that were set, and the default of every other known key.
func (m Model) All() map[string]any {
	values := m.Explicit()
	for key, field := range schema {
		if _, ok := values[key]; !ok {
			values[key] = field.fallback
		}
	}
	return values
}

// MarshalJSON writes the values that were set.
func (m Model) MarshalJSON() ([]byte, error) { return json.Marshal(m.Explicit()) }

// UnmarshalJSON reads what MarshalJSON wrote. It checks nothing, since an older
// release may have stored any value under a key that it did not know; a value
// of the wrong type reads as the default.
func (m *Model) UnmarshalJSON(data []byte) error {
	*m = Model{}
	return decodeJSON(data, &m.values)
}

// decodeJSON keeps numbers as they were written.
func decodeJSON(data []byte, out any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return errors.Trace(decoder.Decode(out))
}

func get[T any](m Model, key string) T {
	if value, ok := m.values[key].(T); ok {
		return value
	}
	return schema[key].fallback.(T)
}

// AllowUnconfined reports whether the local provider may run charms as root,
// and charms from Charmhub.
func (m Model) AllowUnconfined() bool { return get[bool](m, AllowUnconfinedKey) }

// AutomaticallyRetryHooks reports whether failed hooks run again unasked.
func (m Model) AutomaticallyRetryHooks() bool { return get[bool](m, AutomaticallyRetryHooksKey) }

// DefaultBase is the base for machines that ask for none. It may be empty.
func (m Model) DefaultBase() string { return get[string](m, DefaultBaseKey) }

// LoggingConfig is the agents' log levels, in loggo's syntax.
func (m Model) LoggingConfig() string { return get[string](m, LoggingConfigKey) }

// UpdateStatusHookInterval is the mean time between update-status hooks.
func (m Model) UpdateStatusHookInterval() time.Duration {
	interval, err := time.ParseDuration(get[string](m, UpdateStatusHookIntervalKey))
	if err != nil {
		return Model{}.UpdateStatusHookInterval()
	}
	return interval
}

// HookEnvironment returns the proxy variables that hooks get. The JUJU_CHARM_
// ones are always there; the usual ones only when a proxy is set for them.
func (m Model) HookEnvironment() map[string]string {
	env := make(map[string]string)
	proxied := false
	for _, scheme := range []string{"http", "https", "ftp", "no"} {
		name := scheme + "_proxy"
		env["JUJU_CHARM_"+strings.ToUpper(name)] = get[string](m, "juju-"+scheme+"-proxy")
		if value := get[string](m, scheme+"-proxy"); value != "" && (scheme != "no" || proxied) {
			env[name], env[strings.ToUpper(name)] = value, value
			proxied = true
		}
	}
	return env
}
