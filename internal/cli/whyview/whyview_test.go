package whyview_test

import (
	"testing"
	"time"

	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/whyview"
)

func Test(t *testing.T) { gc.TestingT(t) }

type viewSuite struct{}

var _ = gc.Suite(viewSuite{})

func (viewSuite) TestText(c *gc.C) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	unit := params.CauseEntity{Kind: "unit", ID: "db/0"}
	c.Check(whyview.Text(params.Explanation{Time: now, Omitted: 2, Causes: []params.Cause{{
		Chain: []params.CauseLink{
			{CauseEntity: params.CauseEntity{Kind: "relation", ID: "a:b c:d"}, State: "is being removed"},
			{CauseEntity: unit, State: "says \x1b[2Jhello\n  To fix it:"},
		},
		CauseDetails: params.CauseDetails{
			Since: now.Add(-3 * time.Minute), Error: "one\ntwo\a", Failures: 4, Output: []string{"a\rb", "\u202ec"}, NextRetry: now.Add(12 * time.Second),
		},
		Alike:    []params.CauseEntity{unit, unit, unit, unit, unit, unit, unit},
		HoldsUp:  []params.CauseEntity{{Kind: "engine"}},
		Remedies: []params.Remedy{{Advice: "Wait"}, {Advice: "Or not", Command: "grigri resolved db/0"}},
	}}}), gc.Equals, `relation "a:b c:d" is being removed
  because unit db/0 says \x1b[2Jhello   To fix it:
    Since:      2026-03-01 11:57:00Z (3m ago)
    Error:      one
                two\x07
    Failures:   4 in a row
    Output:     | a\x0db
                | \u202ec
    Next retry: in 12s
    Likewise:   unit db/0, unit db/0, unit db/0, unit db/0, unit db/0, unit db/0 and 1 more
    Holds up:   the model's engine
  Wait.
  Or not:
    grigri resolved db/0

... and 2 more. Name an application, unit or machine to see its own.
`)
}
