package waitfor_test

import (
	"regexp"
	"strings"
	"testing"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
	"pgregory.net/rapid"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/cli/waitfor"
)

func Test(t *testing.T) { gc.TestingT(t) }

type querySuite struct{}

var _ = gc.Suite(querySuite{})

func picture() *waitfor.Picture {
	is := func(current string) params.DeltaStatus {
		return params.DeltaStatus{Current: current, Message: `say "hi"`}
	}
	var p waitfor.Picture
	p.Apply([]params.Delta{
		{Entity: &params.ModelDelta{Name: "dev", Life: life.Alive, Status: is("available"), Config: map[string]any{"count": 10.0, "on": true, "word": "yes"}}},
		{Entity: &params.ApplicationDelta{Name: "web", Life: life.Alive, Status: is("unset"), Exposed: true}},
		{Entity: &params.ApplicationDelta{Name: "db", Life: life.Dying, Status: is("active")}},
		{Entity: &params.UnitDelta{Name: "web/0", Life: life.Alive, MachineID: "0", WorkloadStatus: is("active")}},
		{Entity: &params.UnitDelta{Name: "web/1", Life: life.Alive, MachineID: "0", WorkloadStatus: is("blocked")}},
		{Entity: &params.UnitDelta{Name: "web/2", Life: life.Alive}},
		{Entity: &params.UnitDelta{Name: "web/2"}, Removed: true},
		{Entity: &params.MachineDelta{ID: "0", Life: life.Alive, AgentStatus: is("started")}},
	})
	return &p
}

// answers has a kind, a name, whether the query is met, and the query.
const answers = `model dev + life=="alive" && status=="available" && !is-controller
model dev + forEach(units, unit => startsWith(unit.name, "web") && !endsWith(unit.name, "2"))
model dev - forEach(applications, app => app.status == "active")
model dev + forEach(machines, m => forEach(m.units, u => u.machine-id == m.id && name == "dev"))
model dev + config["count"] > 9 && config["on"] == true && config["word"] != 'no' && startsWith(config["word"], "y")
model dev - config["missing"] == "" || config["missing"] > 0 || config["missing"]
application web + status=="blocked" && exposed && len(units)==2 && len(machines)==1
application web + name=="web" || name=="db" && false
application web - (name=="web" || name=="db") && false
application web + len(units) >= 2; len(units) <= 2.0; len(name) < 4; min-units > -1;
application web - len(units) > 2 || len(units) < 2 || len(units) != 2
application db + status=="active" && life=="dying"
application db - forEach(units, _ => true)
unit web/0 + workload-status=="active" && print(workload-message)=="say \"hi\"" && len(machines) == 1
unit web/2 + life=="dead" || status=="error"
unit web/2 - life=="alive"
unit web/2 - workload-status!="error"
unit web/2 - true
machine 0 + life=="alive" && status=="started"
`

func (querySuite) TestAnswers(c *gc.C) {
	for line := range strings.Lines(answers) {
		words := strings.SplitN(line, " ", 4)
		query, err := waitfor.Compile(waitfor.Kind(words[0]), words[3])
		c.Assert(err, jc.ErrorIsNil)
		c.Check(query.Warnings, gc.HasLen, 0)
		c.Check(query.Check(picture(), words[1]).Met, gc.Equals, words[2] == "+", gc.Commentf("%s", line))
	}
}

func (querySuite) TestOutcomeHasWhatWasRead(c *gc.C) {
	query, err := waitfor.Compile(waitfor.Application, `print(name)=="web" && forEach(units, u => u.status=="available")`)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(query.Warnings, gc.HasLen, 1)
	outcome := query.Check(picture(), "web")
	c.Check(outcome.String(), gc.Equals, "name=web, units=2")
	c.Check(outcome.Printed, jc.DeepEquals, []string{"web"})
	c.Check(outcome.Others["units"], jc.DeepEquals, map[string]map[string]any{"web/0": {"status": "active"}, "web/1": {"status": "blocked"}})
}

func (querySuite) TestMistakes(c *gc.C) {
	_, err := waitfor.Compile(waitfor.Unit, `life="alive"`)
	c.Check(err.Error(), gc.Equals, "cannot use the query: want == in place of =\n  life=\"alive\"\n      ^")
	for query, message := range map[string]string{
		``:                               "not the end of the query",
		`status==active`:                 "no field `active`. Text needs quotes, and the fields are charm-url,",
		`status==”active”`:               "straight quote",
		`status=="active`:                "no closing quote",
		`name==0`:                        "cannot compare text with a number",
		`units==2`:                       "cannot compare a list of units with a number",
		`exposed > false`:                "no order",
		`exposed and subordinate`:        "want an operator such as == or &&, not `and`",
		`(exposed`:                       "want `)`",
		`size(units)`:                    "no function `size`",
		`len(exposed)`:                   "len needs a list or text",
		`startsWith(name)`:               "want `,`",
		`endsWith(units, "a")`:           "want text",
		`forEach(name, n => true)`:       "needs a list",
		`forEach(units, u.life)`:         "a name and a condition",
		`forEach(units, u => u.exposed)`: "the unit has no field `exposed`",
		`forEach(units, u => true) && u`: "no field `u`",
		`units.name`:                     "has no fields",
		`units[0]`:                       "only config",
		strings.Repeat("(", 1000):        "nested more than 100 deep",
		strings.Repeat("!", 20000):       "longer than",
	} {
		_, err := waitfor.Compile(waitfor.Application, query)
		c.Check(err, gc.ErrorMatches, "(?s)cannot use the query: .*"+regexp.QuoteMeta(message)+".*", gc.Commentf("%.40s", query))
	}
}

// tryQuery reports whether text is a query about anything. It panics if one that compiles cannot be answered.
func tryQuery(text string) (compiled bool) {
	for kind, name := range map[waitfor.Kind]string{waitfor.Model: "dev", waitfor.Application: "web", waitfor.Unit: "web/0", waitfor.Machine: "0"} {
		if query, err := waitfor.Compile(kind, text); err == nil {
			query.Check(picture(), name)
			query.Check(new(waitfor.Picture), name)
			compiled = true
		}
	}
	return compiled
}

func (querySuite) TestWhatCompilesCanBeAnswered(c *gc.C) {
	expressions := rapid.SampledFrom(strings.Fields(`name life units machines config config["count"] config["no"] exposed u u.life 1 "a" true`))
	for range 2 {
		inner := expressions
		expressions = rapid.OneOf(inner, rapid.Custom(func(t *rapid.T) string {
			form := rapid.SampledFrom(strings.Fields(`A==B A<B A&&B (A)||B !A len(A) print(A) A[B] A.B startsWith(A,B) forEach(A,u=>B)`)).Draw(t, "")
			return strings.NewReplacer("A", inner.Draw(t, ""), "B", inner.Draw(t, "")).Replace(form)
		}))
	}
	compiled := 0
	for seed := range 1000 {
		if tryQuery(expressions.Example(seed)) {
			compiled++
		}
	}
	c.Check(compiled, jc.GreaterThan, 200)
}

func FuzzQuery(f *testing.F) {
	for line := range strings.Lines(answers) {
		f.Add(strings.SplitN(line, " ", 4)[3])
	}
	f.Fuzz(func(_ *testing.T, text string) { tryQuery(text) })
}
