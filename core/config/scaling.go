package config

import "time"

// LostUnitTimeoutKey is the key of LostUnitTimeout.
const LostUnitTimeoutKey = "lost-unit-timeout"

// LostUnitTimeout is how long a unit whose agent is lost still counts towards
// its application's minimum. Zero is for ever.
func (m Model) LostUnitTimeout() time.Duration { return m.age(LostUnitTimeoutKey) }
