package bundle

import (
	"strings"
	"testing"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

func Test(t *testing.T) { gc.TestingT(t) }

type bundleSuite struct{}

var _ = gc.Suite(bundleSuite{})

func parse(text string) (*Bundle, error) {
	documents, err := yamlin.ParseDocuments("b.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	return fromDocuments(documents)
}

func plan(b *Bundle, model Model) (string, error) {
	charms := map[string]Charm{}
	for name := range b.Applications {
		charms[name] = Charm{}
	}
	steps, err := b.Plan(model, charms, MachineMap{})
	var lines []string
	for _, step := range steps {
		if step.Kind != Deploy {
			lines = append(lines, step.Summary)
		}
	}
	return strings.Join(lines, "\n"), err
}

const placed = `
applications:
  db: {charm: ./db, num_units: 2, to: [0, "lxd:0"]}
  web: {charm: ./web, num_units: 3, to: [db]}
machines: {0: }
`

func (bundleSuite) TestPlacement(c *gc.C) {
	b, err := parse(placed)
	c.Assert(err, jc.ErrorIsNil)
	steps, err := plan(b, Model{})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(steps, gc.Equals, `add new machine (0 in the bundle)
add a unit of db to new machine (0 in the bundle)
add new lxd container on new machine (0 in the bundle)
add a unit of db to new lxd container on new machine (0 in the bundle)
add a unit of web to new machine (0 in the bundle)
add a unit of web to new lxd container on new machine (0 in the bundle)
add 1 unit(s) of web, each on a new machine`)

	// The model numbers its machines otherwise, and has lost the first unit of web.
	model := Model{
		Machines:     map[string]ModelMachine{"4": {}, "4/lxd/2": {}, "7": {}},
		Applications: map[string]ModelApplication{"db": {Units: []string{"4", "4/lxd/2"}}, "web": {Units: []string{"4/lxd/2", "7"}}},
	}
	steps, err = plan(b, model)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(steps, gc.Equals, "add a unit of web to machine 4")

	exported, err := model.Export(false)
	c.Assert(err, jc.ErrorIsNil)
	b, err = parse(strings.ReplaceAll(exported, `charm: ""`, "charm: ./x"))
	c.Assert(err, jc.ErrorIsNil)
	steps, err = plan(b, model)
	c.Check(err, jc.ErrorIsNil)
	c.Check(steps, gc.Equals, "")
}

func (bundleSuite) TestOverlays(c *gc.C) {
	b, err := parse("\ufeff" + strings.ReplaceAll(`series: jammy
applications:
  db: {charm: db, channel: 1.10}
  web: {charm: web, trust: yes, options: {a: 1, b: 2}}
relations: [[web, "db:server"]]
---
default-base: ubuntu@24.04
applications:
  web: {num_units: 2, options: {b: 3}}
  cache: {charm: "ch:db", channel: 1.10}
  db:
`, "\n", "\r\n"))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(b.Names(), jc.DeepEquals, []string{"cache", "web"})
	c.Check(b.Relations, gc.HasLen, 0)
	c.Check(b.Applications["cache"].Channel, gc.Equals, "1.10")
	web := b.Applications["web"]
	c.Check([]any{web.NumUnits, *web.Trust, web.FallbackBase.Channel}, jc.DeepEquals, []any{2, true, "24.04"})
	settings, err := web.settings(charm.Config{Options: map[string]charm.Option{"a": {Type: "string"}, "b": {Type: "int"}}})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(settings, jc.DeepEquals, charm.Settings{"a": []byte(`"1"`), "b": []byte("3")})
}

func refusals() map[string]string {
	web := func(fields string) string { return "applications:\n  web: {charm: ./web, " + fields + "}\n" }
	return map[string]string{
		"":                                `it has no "applications"`,
		"services: {}":                    `b.yaml, line 1: services: unknown key; write "applications"`,
		"applications: {web: }":           `.*it needs a "charm".*`,
		web("num-units: 1"):               `b.yaml, line 2: applications.web.num-units: unknown key; write "num_units"`,
		web("num_units: -1"):              ".*want a number from 0 to 10000, got -1",
		web("to: [new]"):                  ".*1 placements for 0 unit.*",
		web("num_units: 1, to: 3"):        `.*machine 3 is not under "machines"`,
		web("num_units: 1, to: [web/0]"):  ".*round in a circle.*",
		web("num_units: 1, to: [web/1]"):  ".*there is no web/1",
		web("num_units: 1, to: 'kvm:0'"):  ".*is not a placement.*",
		web("channel: edge"):              ".*takes no .channel.*",
		web("base: 22.04"):                `.*"22.04" is not a base.*`,
		web("offers: {a: {}}"):            ".*does not relate across models.*",
		web("devices: {gpu: 1}"):          ".*does not manage devices.*",
		web("") + "bundle: kubernetes":    ".*Kubernetes.*",
		web("") + "machines: {0: {}}":     ".*no unit is placed on this machine.*",
		web("") + "relations: [[web]]":    ".*want a pair.*",
		web("") + "saas: {db: {url: db}}": ".*does not relate across models.*",
	}
}

func (bundleSuite) TestRefusals(c *gc.C) {
	for text, want := range refusals() {
		_, err := parse(text)
		c.Check(err, gc.ErrorMatches, want, gc.Commentf("%s", text))
	}
}

// FuzzParse checks that no text panics, and that whatever is read can be planned or is refused.
func FuzzParse(f *testing.F) {
	f.Add(placed)
	for text := range refusals() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "include-") || strings.Contains(text, "resources") {
			t.Skip("it would read files")
		}
		b, err := parse(text)
		if err != nil {
			return
		}
		first, err := plan(b, Model{})
		if again, _ := plan(b, Model{}); err == nil && first != again {
			t.Errorf("two plans differ:\n%s\n\n%s", first, again)
		}
	})
}
