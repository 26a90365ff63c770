package charm_test

import (
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
)

type metricsSuite struct{}

var _ = gc.Suite(metricsSuite{})

func readMetrics(c *gc.C, content string) (charm.Metrics, error) {
	return charm.ReadMetrics(charmtest.New("web").With("metrics.yaml", content).Dir(c))
}

func (metricsSuite) TestReadsWhatCharmsDeclare(c *gc.C) {
	metrics, err := readMetrics(c, "\ufeffplan: {required: true}\r\nmetrics:\r\n  hits: {type: absolute, command: wc}\r\n  juju-units:\r\n")
	c.Assert(err, jc.ErrorIsNil)
	c.Check(metrics, jc.DeepEquals, charm.Metrics{"hits": "absolute", "juju-units": "gauge"})

	for content, problem := range map[string]string{
		"metrics: {a: {type: counter}}": `.*want one of gauge, absolute, got "counter"`,
		"metrics: {a b: }":              `.*"a b" is not a metric name.*`,
		"metrics: {a: absolute}":        `metrics.yaml.*map.*`,
		"metric: {a: {type: gauge}}":    `metrics.yaml.*put them under "metrics:"`,
		"users: {type: gauge}":          `metrics.yaml.*"users" is not under "metrics:".*`,
	} {
		_, err := readMetrics(c, content)
		c.Check(err, gc.ErrorMatches, problem)
	}
}

func (metricsSuite) TestValuesAreDecimalAndLabelsShort(c *gc.C) {
	metrics := charm.Metrics{"a": "gauge"}
	for _, value := range []string{"0", "-1.5", ".5", "1e-07"} {
		c.Check(metrics.Check("a", value, nil), jc.ErrorIsNil)
	}
	for _, value := range []string{"", "1,5", "0x10", "1_0", "Inf", "1e999", strings.Repeat("1", 31)} {
		c.Check(metrics.Check("a", value, nil), gc.ErrorMatches, ".*want a decimal number.*")
	}
	for _, labels := range []map[string]string{{"": "x"}, {"k": ""}, {"a-b": "1", "a.b": "2"}, {"k": "a\nb"}, {"k": "\xff"}, {"k": strings.Repeat("x", 256)}} {
		c.Check(metrics.Check("a", "1", labels), gc.ErrorMatches, ".*label.*")
	}
}
