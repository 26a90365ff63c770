package config

// MetricsCollectorURLKey is the key of the address to which charms' metrics are posted.
const MetricsCollectorURLKey = "metrics-collector-url"

// MetricsCollectorURL is the address to which charms' metrics are posted, or empty.
func (m Model) MetricsCollectorURL() string { return get[string](m, MetricsCollectorURLKey) }
