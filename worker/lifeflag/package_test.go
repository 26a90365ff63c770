package lifeflag_test

import (
	"testing"

	"github.com/grigri-dev/grigri/internal/synccheck"
)

// A bubble fails if it leaks a goroutine, so these tests need no other leak check.
var bubbles synccheck.Bubbles

func Test(t *testing.T) { bubbles.TestingT(t) }
