package params_test

import (
	"encoding/json"
	"net/url"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
)

func Test(t *testing.T) { gc.TestingT(t) }

type paramsSuite struct{}

var _ = gc.Suite(paramsSuite{})

func (paramsSuite) TestKindsSurviveTheWire(c *gc.C) {
	for kind, code := range map[errors.ConstError]string{
		errors.NotFound:           "not found",
		errors.Unauthorized:       "unauthorized access",
		errors.AlreadyExists:      "already exists",
		errors.NotImplemented:     "not implemented",
		errors.NotSupported:       "not supported",
		errors.NotValid:           "not valid",
		errors.NotProvisioned:     "not provisioned",
		errors.QuotaLimitExceeded: "quota limit exceeded",
	} {
		c.Check(params.ErrCode(errors.Annotate(kind, "cannot")), gc.Equals, code)
		received := errors.Annotate(&params.Error{Message: "text", Code: code}, "cannot")
		c.Check(errors.Is(received, kind), jc.IsTrue)
		c.Check(errors.Is(received, errors.Forbidden), jc.IsFalse)
	}
}

func (paramsSuite) TestErrCode(c *gc.C) {
	c.Check(params.ErrCode(nil), gc.Equals, "")
	c.Check(params.ErrCode(errors.New("plain")), gc.Equals, "")
	gone := errors.Trace(&params.Error{Code: params.CodeModelNotFound})
	c.Check(params.ErrCode(gone), gc.Equals, params.CodeModelNotFound)
	c.Check(errors.Is(gone, errors.NotFound), jc.IsTrue)
}

func (paramsSuite) TestErrorResults(c *gc.C) {
	results := params.ErrorResults{Results: []params.ErrorResult{{}}}
	c.Check(results.Combine(), jc.ErrorIsNil)

	results.Results = append(results.Results, params.ErrorResult{Error: &params.Error{Message: "no", Code: params.CodeNotFound}})
	c.Check(params.ErrCode(results.Combine()), gc.Equals, params.CodeNotFound)
	// python-libjuju crashes on "error": null.
	data, err := json.Marshal(results)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(string(data), gc.Equals, `{"results":[{},{"error":{"message":"no","code":"not found"}}]}`)
}

func (paramsSuite) TestLogFilterQuery(c *gc.C) {
	filter := params.LogFilter{
		Replay: true, Backlog: 3, NoTail: true, MaxLines: 9, Level: loggo.WARNING,
		StartTime:     time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		IncludeEntity: []string{"a", "b"}, ExcludeEntity: []string{"c"},
		IncludeModule: []string{"d"}, ExcludeModule: []string{"e"},
		IncludeLabel: []string{"f"}, ExcludeLabel: []string{"g"},
	}
	c.Check(filter.Query().Encode(), gc.Equals, "backlog=3&excludeEntity=c&excludeLabel=g&excludeModule=e&includeEntity=a&includeEntity=b"+
		"&includeLabel=f&includeModule=d&level=WARNING&maxLines=9&noTail=true&replay=true&startTime=2026-01-02T03%3A04%3A05Z")
	parsed, err := params.ParseLogFilter(filter.Query())
	c.Assert(err, jc.ErrorIsNil)
	c.Check(parsed, jc.DeepEquals, filter)
	c.Check(params.LogFilter{}.Query(), gc.HasLen, 0)
}

func (paramsSuite) TestBadLogFilter(c *gc.C) {
	for key, value := range map[string]string{"replay": "maybe", "backlog": "-1", "maxLines": "many", "level": "LOUD", "startTime": "noon"} {
		_, err := params.ParseLogFilter(url.Values{key: {value}})
		c.Check(err, gc.ErrorMatches, `cannot use "`+value+`" for `+key+`: want .*`)
	}
}
