package hookcontext

import "github.com/grigri-dev/grigri/internal/uniter/hook"

// Storage returns the unit's storage.
func (c *Context) Storage() []hook.Storage { return c.config.Storage }

// AddStorage asks for more instances of a store once the hook has committed.
func (c *Context) AddStorage(name string, count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.addedStorage == nil {
		c.addedStorage = map[string]int{}
	}
	c.addedStorage[name] += count
}
