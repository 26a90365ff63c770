package actionschema_test

import (
	"encoding/json"
	"testing"

	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/actionschema"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

func (suite) TestApply(c *gc.C) {
	const sized = `{"properties":{"n":{"type":"integer","minimum":1,"default":9007199254740993}}}`
	for _, test := range []struct{ schema, parameters, want string }{
		{sized, ``, `{"n":9007199254740993}`},
		{sized, `null`, `{"n":9007199254740993}`},
		{sized, `{"n":2,"extra":"x"}`, `{"extra":"x","n":2}`},
		{sized, `{"n":0}`, `validation failed: n: minimum: got 0, want 1`},
		{sized, `[]`, `validation failed: want a map of names to values`},
		{`{"properties":{"a":{"properties":{"b":{"default":false}}},"c":{"type":"object"}}}`, `{}`, `{"a":{"b":false}}`},
		{`{"required":["a"],"properties":{"a":{"default":1}}}`, `{}`, `validation failed: missing property 'a'`},
		{`{"additionalProperties":false}`, `{"x":1}`, `validation failed: additional properties 'x' not allowed`},
		{`{"required":[],"properties":{"a":{"required":true,"default":null}}}`, `{}`, `{}`},
		{`{"properties":{"a":{"type":"int"}}}`, `{}`, `the charm's actions.yaml is not a valid schema: properties.a.type: .*`},
	} {
		got, err := actionschema.Apply(json.RawMessage(test.schema), json.RawMessage(test.parameters))
		if err != nil {
			c.Check(err, gc.ErrorMatches, test.want)
		} else {
			c.Check(string(got), gc.Equals, test.want)
		}
	}
}
