// Package synccheck lets gocheck tests run under testing/synctest, where time
// is simulated and synctest.Wait tells when every goroutine has come to rest.
// Such a test can show that something does not happen, without waiting for it.
package synccheck

import (
	"testing"
	"testing/synctest"
	"time"

	gc "gopkg.in/check.v1"
)

// Bubbles runs parts of a package's tests in synctest bubbles.
type Bubbles struct{ t *testing.T }

// TestingT replaces gocheck's TestingT as the package's entry point.
func (b *Bubbles) TestingT(t *testing.T) {
	b.t = t
	gc.TestingT(t)
}

// Run calls test in a new bubble, and panics if it leaves a goroutine blocked.
func (b *Bubbles) Run(test func()) {
	synctest.Test(b.t, func(*testing.T) {
		// A failed assertion ends its goroutine, which must not be synctest's own.
		done := make(chan struct{})
		go func() {
			defer close(done)
			test()
		}()
		<-done
	})
}

// Advance moves the bubble's time on by d, and waits for all that follows from it.
func Advance(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}
