package config

import (
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/bytesize"
)

// The keys that bound the record of finished actions.
const (
	MaxActionResultsAgeKey  = "max-action-results-age"
	MaxActionResultsSizeKey = "max-action-results-size"
)

// MaxActionResultsAge is how long operations are kept. Zero is for ever.
func (m Model) MaxActionResultsAge() time.Duration { return m.age(MaxActionResultsAgeKey) }

// MaxActionResultsSize is how many bytes of operations are kept. Zero is as many as the controller allows.
func (m Model) MaxActionResultsSize() uint64 { return m.byteSize(MaxActionResultsSizeKey) }

func (m Model) age(key string) time.Duration {
	age, err := time.ParseDuration(get[string](m, key))
	if err != nil {
		return Model{}.age(key)
	}
	return age
}

func (m Model) byteSize(key string) uint64 {
	size, err := bytesize.Parse(get[string](m, key))
	if err != nil {
		return Model{}.byteSize(key)
	}
	return size
}

func parseAge(text string) (any, error) {
	if age, err := time.ParseDuration(text); err != nil || age < 0 {
		return nil, errors.Errorf("want a duration such as 336h, got %q", text)
	}
	return text, nil
}

func parseByteSize(text string) (any, error) {
	if _, err := bytesize.Parse(text); err != nil {
		return nil, err
	}
	return text, nil
}
