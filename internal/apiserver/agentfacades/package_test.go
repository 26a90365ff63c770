package agentfacades_test

import (
	"testing"

	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }
