package controllerconfig

import (
	"time"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/bytesize"
)

// The keys that bound what a controller keeps.
const (
	ModelSecretsSizeKey   = "model-secrets-size"
	ModelUnitStateSizeKey = "model-unit-state-size"
	modelLogsSizeKey      = "model-logs-size"
	maxLogsSizeKey        = "max-logs-size"
	maxLogsAgeKey         = "max-logs-age"
	pruneTxnIntervalKey   = "prune-txn-interval"
)

// The most that all models together may keep of what is never pruned.
const (
	AllSecretsSize   = 512 << 20
	AllUnitStateSize = 512 << 20
)

const (
	minSize     = 1 << 20
	maxLogsSize = 1 << 40
)

// ModelLogsSize is how many bytes of each model's log a controller keeps.
func (c Config) ModelLogsSize() int64 { return c.size(modelLogsSizeKey) }

// MaxLogsSize is how many bytes of all models' logs a controller keeps.
func (c Config) MaxLogsSize() int64 { return c.size(maxLogsSizeKey) }

// MaxLogsAge is how long log records are kept. Zero is for ever.
func (c Config) MaxLogsAge() time.Duration { return c.duration(maxLogsAgeKey) }

// ModelSecretsSize is how many bytes of secrets each model may have.
func (c Config) ModelSecretsSize() int64 { return c.size(ModelSecretsSizeKey) }

// ModelUnitStateSize is how many bytes of state the units of each model may have.
func (c Config) ModelUnitStateSize() int64 { return c.size(ModelUnitStateSizeKey) }

// PruneTxnInterval is how often the store drops the past values of its records.
func (c Config) PruneTxnInterval() time.Duration { return c.duration(pruneTxnIntervalKey) }

func (c Config) size(key string) int64 {
	size, _ := bytesize.Parse(c.text(key)) // Apply checked it.
	return int64(size)
}

func sizeUpTo(most uint64) func(string) error {
	return func(text string) error {
		size, err := bytesize.Parse(text)
		if err == nil && (size < minSize || size > most) {
			return errors.Errorf("want a size from %s to %s, got %.100q", humanize.IBytes(minSize), humanize.IBytes(most), text)
		}
		return err
	}
}

func checkInterval(text string) error {
	if interval, err := time.ParseDuration(text); err != nil || interval < time.Second || interval > time.Hour {
		return errors.Errorf("want a duration from 1s to 1h, got %.100q", text)
	}
	return nil
}
