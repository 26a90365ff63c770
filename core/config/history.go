package config

import "time"

// The keys that bound the history of statuses.
const (
	MaxStatusHistoryAgeKey  = "max-status-history-age"
	MaxStatusHistorySizeKey = "max-status-history-size"
)

// MaxStatusHistoryAge is how long past statuses are kept. Zero is for ever.
func (m Model) MaxStatusHistoryAge() time.Duration { return m.age(MaxStatusHistoryAgeKey) }

// MaxStatusHistorySize is how many bytes of past statuses are kept. Zero is as many as the controller allows.
func (m Model) MaxStatusHistorySize() uint64 { return m.byteSize(MaxStatusHistorySizeKey) }
