package yamlin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"golang.org/x/text/encoding/unicode"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/yamlin"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

func parse(c *gc.C, text string) yamlin.Node {
	root, err := yamlin.Parse("f.yaml", []byte(text))
	c.Assert(err, jc.ErrorIsNil)
	return root
}

func (suite) TestFilesAsPeopleSaveThem(c *gc.C) {
	const clean = "name: café\ntext: |\n  one\n  two\n"
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		c.Assert(err, jc.ErrorIsNil)
		return text
	}
	for name, text := range map[string]string{
		"clean":     clean,
		"BOM":       "\ufeff" + clean,
		"CRLF":      strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16LE":  utf16(unicode.LittleEndian),
		"UTF-16BE":  utf16(unicode.BigEndian),
		"separated": "---\n" + clean + "---\n# the end\n",
	} {
		values, err := parse(c, text).TextMap()
		c.Check(err, jc.ErrorIsNil)
		c.Check(values, jc.DeepEquals, map[string]string{"name": "café", "text": "one\ntwo\n"}, gc.Commentf(name))
	}
}

func (suite) TestTextStaysAsTyped(c *gc.C) {
	for _, text := range []string{"1.10", "22.04", "no", "True", "0644", "1e3", "2026-01-02", "12:30", "0x1F"} {
		root := parse(c, "key: "+text)
		values, err := root.TextMap()
		c.Check(err, jc.ErrorIsNil)
		c.Check(values["key"], gc.Equals, text)
		var out struct{ Key string }
		c.Check(root.Decode(&out), jc.ErrorIsNil)
		c.Check(out.Key, gc.Equals, text)
	}
}

func (suite) TestScalars(c *gc.C) {
	asBool := func(n yamlin.Node) (any, error) { return n.Bool() }
	asInt := func(n yamlin.Node) (any, error) { return n.Int() }
	asFloat := func(n yamlin.Node) (any, error) { return n.Float() }
	asText := func(n yamlin.Node) (any, error) { return n.Text() }
	for _, t := range []struct {
		text string
		read func(yamlin.Node) (any, error)
		want any
		err  string
	}{
		{text: "yes", read: asBool, want: true},
		{text: "OFF", read: asBool, want: false},
		{text: "'True'", read: asBool, want: true},
		{text: "maybe", read: asBool, err: `want true or false, got "maybe"`},
		{text: "'8080'", read: asInt, want: int64(8080)},
		{text: "1_000", read: asInt, want: int64(1000)},
		{text: "0x10", read: asInt, want: int64(16)},
		{text: "08", read: asInt, want: int64(8)},
		{text: "0644", read: asInt, err: "0644 could be decimal or octal; write 644 or 420"},
		{text: "0_644", read: asInt, err: "0_644 could be decimal or octal; write 644 or 420"},
		{text: "1.5", read: asInt, err: `want a whole number .*, got "1.5"`},
		{text: "", read: asInt, err: `want a whole number .*, got nothing`},
		{text: "2", read: asFloat, want: 2.0},
		{text: "NaN", read: asFloat, err: `want a number, got "NaN"`},
		{text: "1,5", read: asFloat, err: `want a number, got "1,5"`},
		{text: "~", read: asText, want: ""},
		{text: "!!binary aGk=", read: asText, want: "hi"},
		{text: "[a]", read: asText, err: "want text, got a list"},
	} {
		got, err := t.read(parse(c, "a:\n  b: "+t.text).Get("a").Get("b"))
		if t.err != "" {
			c.Check(err, gc.ErrorMatches, "f.yaml, line 2: a.b: "+t.err)
			continue
		}
		c.Check(err, jc.ErrorIsNil)
		c.Check(got, gc.Equals, t.want)
	}
}

func (suite) TestValueResolvesAliasesAndMerges(c *gc.C) {
	value, err := parse(c, `
first: &first {a: 1, b: 1}
second: &second {b: 2, c: [true, yes, 1.5, ~, 2026-01-02]}
both: {<<: [*first, *second], a: own}
`).Get("both").Value()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(value, jc.DeepEquals, map[string]any{"a": "own", "b": int64(1), "c": []any{true, "yes", 1.5, nil, "2026-01-02"}})
}

func (suite) TestEmptyIsNull(c *gc.C) {
	for _, text := range []string{"", "\ufeff", "# only this\n", "---\n"} {
		c.Check(parse(c, text).IsNull(), jc.IsTrue)
	}
}

func (suite) TestRefusals(c *gc.C) {
	laughs := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for text, want := range map[string]string{
		"a: 1\nb: 2\na: 3\n":     `f.yaml, line 3: "a" is already set on line 1; .*`,
		"a: 1\n---\nb: 2\n":      `f.yaml, line 2: a second document starts here; .*`,
		"a:\n\tb: 1\n":           `f.yaml, line 2: YAML is indented with spaces, and this line has a tab`,
		"a: 1\nb: c: d\n":        `f.yaml, line 2: mapping values are not allowed .*`,
		"a: 1\nb: caf\xe9\n":     `f.yaml, line 2: this is not UTF-8 text; .*`,
		"a\x00:\x00":             `f.yaml, line 1: this is not UTF-8 text; .*`,
		"a: {{ template }}\n":    `f.yaml, line 1: a key must be plain text; .*`,
		"```yaml\na: 1\n```\n":   `f.yaml, line 1: this is a Markdown code fence; .*`,
		"a:\u00a01\nb: 2\n":      `f.yaml, line 1: this line has a no-break space .*`,
		"a: 1\nb:\u00a02\n":      `f.yaml, line 2: this line has a no-break space .*`,
		"a:\n\u00a0\u00a0b: 1\n": `f.yaml, line 2: this line has a no-break space .*`,
		"<<: text\n":             `f.yaml, line 1: only a map can be merged .*`,
		"a: &a [*a]\n":           `.* deeper than the limit of 100 levels`,
		laughs:                   `.* aliases expand beyond the limit of 16 MiB`,

		strings.Repeat("[", 101) + strings.Repeat("]", 101): `.* deeper than the limit of 100 levels`,
		strings.Repeat("#", yamlin.MaxSize+1):               `f.yaml: the file is larger than the limit of 4 MiB`,
	} {
		_, err := yamlin.Read("f.yaml", strings.NewReader(text))
		c.Check(err, gc.ErrorMatches, want)
		c.Check(errors.Is(err, errors.NotValid), jc.IsTrue)
	}
}

func (suite) TestDecodeNamesTheLine(c *gc.C) {
	var out struct{ Port int }
	c.Check(parse(c, "# comment\nport: many\n").Decode(&out), gc.ErrorMatches, "f.yaml, line 2: .*`many`.*")
}
