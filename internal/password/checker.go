package password

import "sync"

// maxRemembered bounds a Checker, which forgets everything when it is full.
const maxRemembered = 1024

// Checker is MatchesUser that spares a random password the slow hash after its
// first match, since a fast one protects it as well as it does an agent's. A
// password that someone may have chosen, and any wrong one, is always hashed
// slowly. The zero Checker is ready for use, and is safe for concurrent use.
type Checker struct {
	mu sync.Mutex
	// matched maps a UserHash to the AgentHash of its password.
	matched map[string]string
}

// Matches reports whether hash is a UserHash of password.
func (c *Checker) Matches(password, hash string) bool {
	c.mu.Lock()
	remembered := c.matched[hash]
	c.mu.Unlock()
	if MatchesAgent(password, remembered) {
		return true
	}
	if !MatchesUser(password, hash) {
		return false
	}
	if LooksRandom(password) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.matched == nil || len(c.matched) >= maxRemembered {
			c.matched = map[string]string{}
		}
		c.matched[hash] = AgentHash(password)
	}
	return true
}
