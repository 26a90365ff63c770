package charm

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/yamlin"
)

const (
	metricsFile = "metrics.yaml"
	// These bound what the controller keeps in memory for a unit.
	maxMetrics     = 64
	maxMetricValue = 30
	maxLabelsSize  = 256

	metricNameRule = "use a letter, then up to 63 letters, digits, dots, hyphens or underscores"

	// MetricUnits is built in: each unit reports 1, if its charm declares it.
	MetricUnits = "juju-units"
)

var (
	metricName  = regexp.MustCompile(`^[A-Za-z][\w.-]{0,63}$`)
	metricValue = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

	labelSpelling = strings.NewReplacer("-", "_", ".", "_")
)

// Metrics maps the name of each metric to its type: gauge or absolute.
type Metrics map[string]string

// ReadMetrics returns what an unpacked charm declares, which is nil for most.
func ReadMetrics(dir string) (Metrics, error) {
	data, err := os.ReadFile(filepath.Join(dir, metricsFile))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, errors.Annotate(err, "cannot read the charm's metrics")
	}
	root, err := yamlin.Parse(metricsFile, data)
	p := parser{err: err}
	metrics := p.metrics(root)
	return metrics, p.err
}

func (p *parser) metrics(root yamlin.Node) Metrics {
	for _, entry := range p.entries(root) {
		switch {
		case entry.Key == "metrics" || !entry.Value.IsMap():
		case !entry.Value.Get("type").IsNull():
			p.fail(entry.Value.Errorf(`%.60q is not under "metrics:"; indent it there`, entry.Key))
		case entry.Key != "plan" && root.Get("metrics").IsNull():
			p.fail(entry.Value.Errorf(`the file declares no metrics; put them under "metrics:"`))
		}
	}
	metrics := parseMap(p, root.Get("metrics"), func(name string, n yamlin.Node) string {
		if !metricName.MatchString(name) {
			p.fail(n.Errorf("%.60q is not a metric name; %s", name, metricNameRule))
		}
		p.entries(n)
		return p.choice(n.Get("type"), "gauge", "absolute")
	})
	if len(metrics) > maxMetrics {
		p.fail(root.Errorf("a charm may declare at most %d metrics", maxMetrics))
	}
	return metrics
}

// Check returns an error unless the named metric can have the value and the labels.
func (m Metrics) Check(name, value string, labels map[string]string) error {
	kind, declared := m[name]
	number, err := strconv.ParseFloat(value, 64)
	switch {
	case !declared:
		return invalidf("metric %.64q is not declared in %s", name, metricsFile)
	case err != nil || len(value) > maxMetricValue || !metricValue.MatchString(value):
		return invalidf("metric %q: want a decimal number of up to %d characters, such as 12.5, got %.60q", name, maxMetricValue, value)
	case kind == "absolute" && number < 0:
		return invalidf("metric %q is absolute, and so cannot be negative", name)
	}
	size := 0
	for label, text := range labels {
		if !metricName.MatchString(label) {
			return invalidf("%.60q is not a label name; %s", label, metricNameRule)
		}
		if text == "" || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return invalidf("label %q: want one line of text, got %.60q", label, text)
		}
		if size += len(label) + len(text); size > maxLabelsSize {
			return invalidf("metric %q: its labels are over the limit of %d bytes", name, maxLabelsSize)
		}
	}
	if len(PrometheusLabels(labels)) < len(labels) {
		return invalidf(`metric %q: two of its labels differ only in "-", "." or "_", which are one to Prometheus; rename one`, name)
	}
	return nil
}

// PrometheusLabels returns labels under names that Prometheus allows.
func PrometheusLabels(labels map[string]string) map[string]string {
	spelt := make(map[string]string, len(labels))
	for name, text := range labels {
		spelt[labelSpelling.Replace(name)] = text
	}
	return spelt
}
