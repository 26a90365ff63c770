package engineview_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"image"
	"strings"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
	"pgregory.net/rapid"

	"github.com/grigri-dev/grigri/internal/cli/engineview"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

const broken = `{"state": "started", "manifolds": {
	"agent": {"state": "started"},
	"api": {"state": "started", "inputs": ["agent"]},
	"logs": {"state": "started", "inputs": ["agent", "api"]},
	"deployer": {"state": "started", "inputs": ["agent", "api"], "report": {"workers": {
		"web/0": {"state": "started", "report": {"state": "started", "manifolds": {"a": {"state": "started"}}}}}}},
	"tracker": {"state": "starting", "inputs": ["api"], "failures": 1, "reason": "it failed: \"<no>\" \\ room"},
	"uniter": {"state": "stopped", "inputs": ["api", "tracker"], "waiting-for": "tracker", "root-cause": "tracker", "reason": "it is waiting at length"}}}`

func render(c *gc.C, data, format string) string {
	report, err := engineview.Parse([]byte(data))
	c.Assert(err, jc.ErrorIsNil)
	return report.Render(format, "Machine 0", time.Time{}, false)
}

func (engineSuite) TestTree(c *gc.C) {
	c.Check(render(c, broken, "tree"), gc.Equals, `
Machine 0: 1 failing, 1 held up, 4 running

Worker               State     For  Starts  Detail
tracker              starting            0  failed: "<no>" \ room
└─ uniter            stopped             0  waiting for "tracker"
agent                started             0
└─ api               started             0
   ├─ deployer       started             0
   │  └─ runs web/0  started                1 running, none failing
   └─ logs           started             0
`[1:])
}

func (engineSuite) TestDiagramsSayTheStateAndLeaveOutImpliedArrows(c *gc.C) {
	dot := render(c, broken, "dot")
	c.Check(dot, jc.Contains, `"tracker" [label="tracker\nFAILING\nfailed: \"<no>\" \\ room"`)
	c.Check(dot, jc.Contains, `"api" -> "logs"`)
	c.Check(strings.Count(dot, " -> "), gc.Equals, 5)

	mermaid := render(c, broken, "mermaid")
	c.Check(mermaid, jc.Contains, `["tracker<br>FAILING<br>failed: #34;#60;no#62;#34; \ room"]`)
	c.Check(mermaid, gc.Matches, `(?s).*subgraph g2 .*"deployer<br>running".*"logs<br>running".*end\n  g1 --> g2\n.*`)
	c.Check(strings.Count(mermaid, " --> "), gc.Equals, 4)

	svg := render(c, broken, "svg")
	for _, text := range []string{">FAILING<", ">held up<", ">running<", `>tracker failed: &#34;&lt;no&gt;&#34; \ room</text>`} {
		c.Check(svg, jc.Contains, text)
	}
}

func (engineSuite) TestASetWithNoStateIsAPlainGraph(c *gc.C) {
	c.Check(render(c, `{"manifolds": {"a": {}, "b": {"inputs": ["a"]}}}`, "mermaid"), gc.Matches,
		`flowchart LR\n  accTitle: Machine 0\n  g0\["a"\]:::c5\n  g1\["b"\]:::c5\n  g0 --> g1\n  classDef c5 .*\n`)
}

func (engineSuite) TestNested(c *gc.C) {
	data, err := engineview.Nested([]byte(broken), "web/0")
	c.Assert(err, jc.ErrorIsNil)
	c.Check(render(c, string(data), "tree"), jc.Contains, "\na  ")
	_, err = engineview.Nested([]byte(broken), "db/0")
	c.Check(err, gc.ErrorMatches, `cannot find an engine for "db/0": the agent runs those of web/0`)
}

// An agent may send any report, with cycles and inputs that are not there.
func (engineSuite) TestAnyReportShowsEachWorkerOnceWithNoOverlap(c *gc.C) {
	name := rapid.Map(rapid.IntRange(0, 15), func(n int) string { return fmt.Sprintf("w%d\x1b", n) })
	reports := rapid.MapOf(name, rapid.Custom(func(t *rapid.T) map[string]any {
		return map[string]any{
			"inputs": rapid.SliceOfN(name, 0, 4).Draw(t, ""), "waiting-for": name.Draw(t, ""), "reason": rapid.String().Draw(t, ""),
			"state": rapid.SampledFrom([]string{"started", "starting", "stopped", "<\a"}).Draw(t, ""),
		}
	}))
	for seed := range 100 {
		manifolds := reports.Example(seed)
		data, err := json.Marshal(map[string]any{"state": "started", "manifolds": manifolds})
		c.Assert(err, jc.ErrorIsNil)
		for _, format := range engineview.Formats() {
			c.Assert(strings.ContainsFunc(render(c, string(data), format), terminal.Unsafe), jc.IsFalse)
		}
		c.Assert(strings.Count(render(c, string(data), "tree"), "\n"), gc.Equals, 2+min(len(manifolds), 1)+len(manifolds))

		var svg struct {
			Cards []struct {
				X     int `xml:"x,attr"`
				Y     int `xml:"y,attr"`
				Width int `xml:"width,attr"`
				Tall  int `xml:"height,attr"`
			} `xml:"g>g>rect"`
		}
		c.Assert(xml.Unmarshal([]byte(render(c, string(data), "svg")), &svg), jc.ErrorIsNil)
		c.Assert(svg.Cards, gc.HasLen, len(manifolds))
		var placed []image.Rectangle
		for _, card := range svg.Cards {
			area := image.Rect(card.X, card.Y, card.X+card.Width, card.Y+card.Tall)
			for _, other := range placed {
				c.Assert(area.Overlaps(other), jc.IsFalse, gc.Commentf("seed %d", seed))
			}
			placed = append(placed, area)
		}
	}
}
