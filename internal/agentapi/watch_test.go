package agentapi_test

import (
	"context"
	"strconv"
	"testing"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

func Test(t *testing.T) { gc.TestingT(t) }

type watchSuite struct{}

var _ = gc.Suite(watchSuite{})

const errEnough = errors.ConstError("enough")

func (watchSuite) TestEachResumesFromTheLastToken(c *gc.C) {
	var tokens []string
	var values []int
	watch := agentapi.Watch[int](func(_ context.Context, token string) (agentapi.Watched[int], error) {
		if tokens = append(tokens, token); len(tokens) == 3 {
			return agentapi.Watched[int]{}, errEnough
		}
		return agentapi.Watched[int]{Token: "t" + strconv.Itoa(len(tokens)), Value: len(tokens)}, nil
	})
	err := watch.Each(context.Background(), func(value int) error {
		values = append(values, value)
		return nil
	})
	c.Check(errors.Is(err, errEnough), jc.IsTrue)
	c.Check(tokens, jc.DeepEquals, []string{"", "t1", "t2"})
	c.Check(values, jc.DeepEquals, []int{1, 2})
}

func (watchSuite) TestEachStopsWhenTheCallbackFails(c *gc.C) {
	watch := agentapi.Watch[int](func(context.Context, string) (agentapi.Watched[int], error) {
		return agentapi.Watched[int]{}, nil
	})
	err := watch.Each(context.Background(), func(int) error { return errEnough })
	c.Check(errors.Is(err, errEnough), jc.IsTrue)
}
