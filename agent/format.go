package agent

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/yamlin"
	"github.com/grigri-dev/grigri/names"
)

const (
	formatPrefix = "# format "
	format       = "2.0"
)

// document is the YAML of format 2.0. Keys that it lacks are ignored, so that
// an agent can return to the release before the one that wrote them.
type document struct {
	Tag               string            `yaml:"tag,omitempty"`
	DataDir           string            `yaml:"datadir,omitempty"`
	LogDir            string            `yaml:"logdir,omitempty"`
	MetricsSpoolDir   string            `yaml:"metricsspooldir,omitempty"`
	Nonce             string            `yaml:"nonce,omitempty"`
	Jobs              []Job             `yaml:"jobs,omitempty"`
	UpgradedToVersion string            `yaml:"upgradedToVersion"`
	CACert            string            `yaml:"cacert,omitempty"`
	APIPassword       string            `yaml:"apipassword,omitempty"`
	OldPassword       string            `yaml:"oldpassword,omitempty"`
	APIAddresses      []string          `yaml:"apiaddresses,omitempty"`
	Values            map[string]string `yaml:"values"`

	ControllerCert string `yaml:"controllercert,omitempty"`
	ControllerKey  string `yaml:"controllerkey,omitempty"`
	CAPrivateKey   string `yaml:"caprivatekey,omitempty"`
	PeerCACert     string `yaml:"peercacert,omitempty"`
	PeerCAKey      string `yaml:"peercakey,omitempty"`
	APIPort        port   `yaml:"apiport,omitempty"`
	StatePort      port   `yaml:"stateport,omitempty"`
	SystemIdentity string `yaml:"systemidentity,omitempty"`

	// These are required and come last, so a file that was cut short is never valid.
	Controller string `yaml:"controller,omitempty"`
	Model      string `yaml:"model,omitempty"`
}

// port is decimal, quoted or not.
type port int

func (p *port) UnmarshalYAML(node *yaml.Node) error {
	number, err := strconv.Atoi(node.Value)
	if err != nil {
		return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: %q is not a port number", node.Line, node.Value)}}
	}
	*p = port(number)
	return nil
}

// Render validates c and returns it as the content of agent.conf.
func (c Config) Render() ([]byte, error) {
	if err := c.Validate(); err != nil {
		return nil, errors.Annotate(err, "cannot use agent configuration")
	}
	doc := document{
		Tag:               c.Tag.String(),
		DataDir:           c.Paths.DataDir,
		LogDir:            c.Paths.LogDir,
		MetricsSpoolDir:   c.Paths.MetricsSpoolDir,
		Nonce:             c.Nonce,
		Jobs:              c.Jobs,
		UpgradedToVersion: c.UpgradedToVersion.String(),
		CACert:            c.CACert,
		APIPassword:       c.APIPassword,
		OldPassword:       c.OldPassword,
		APIAddresses:      c.APIAddresses,
		Values:            c.Values,
		Controller:        c.Controller.String(),
		Model:             c.Model.String(),
	}
	if s := c.Serving; s != nil {
		doc.ControllerCert, doc.ControllerKey, doc.CAPrivateKey = s.Cert, s.PrivateKey, s.CAPrivateKey
		doc.PeerCACert, doc.PeerCAKey = s.PeerCACert, s.PeerCAKey
		doc.APIPort, doc.StatePort = port(s.APIPort), port(s.StatePort)
		doc.SystemIdentity = s.SystemIdentity
	}
	out := bytes.NewBufferString(formatPrefix + format + "\n")
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(doc); err != nil {
		return nil, errors.Trace(err)
	}
	if err := encoder.Close(); err != nil {
		return nil, errors.Trace(err)
	}
	return out.Bytes(), nil
}

// parse returns a NotSupported error for another format, and a NotValid one for damage.
func parse(path string, data []byte) (Config, error) {
	data, err := yamlin.DecodeText(path, data)
	if err != nil {
		return Config{}, errors.Trace(err)
	}
	found, ok := formatOf(string(data))
	if !ok {
		return Config{}, invalid("cannot read %s: it does not begin with the line %q and go on in YAML", path, formatPrefix+format)
	}
	if found != format {
		return Config{}, errors.WithType(
			errors.Errorf("cannot read %s: it has format %q, and this release knows only %s", path, found, format),
			errors.NotSupported)
	}
	root, err := yamlin.Parse(path, data)
	if err != nil {
		return Config{}, errors.Trace(err)
	}
	var doc document
	if err := root.Decode(&doc); err != nil {
		return Config{}, errors.Trace(err)
	}
	config, err := doc.config()
	if err != nil {
		return Config{}, invalid("cannot read %s: %v", path, err)
	}
	return config, nil
}

// formatOf finds the format line among the comments that precede a file's first key.
func formatOf(text string) (found string, ok bool) {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimSpace(line)
		if line != "" && line != "---" && line[0] != '#' {
			return found, ok
		}
		if !ok {
			found, ok = strings.CutPrefix(line, formatPrefix)
		}
	}
	return "", false
}

func (doc document) config() (c Config, err error) {
	c = Config{
		Paths:        Paths{DataDir: doc.DataDir, LogDir: doc.LogDir, MetricsSpoolDir: doc.MetricsSpoolDir},
		Nonce:        doc.Nonce,
		Jobs:         doc.Jobs,
		CACert:       doc.CACert,
		APIAddresses: doc.APIAddresses,
		APIPassword:  doc.APIPassword,
		OldPassword:  doc.OldPassword,
	}
	if len(doc.Values) > 0 {
		c.Values = doc.Values
	}
	if doc.ControllerKey != "" {
		c.Serving = &ServingInfo{
			APIPort:        int(doc.APIPort),
			StatePort:      int(doc.StatePort),
			Cert:           doc.ControllerCert,
			PrivateKey:     doc.ControllerKey,
			CAPrivateKey:   doc.CAPrivateKey,
			PeerCACert:     doc.PeerCACert,
			PeerCAKey:      doc.PeerCAKey,
			SystemIdentity: doc.SystemIdentity,
		}
	}
	if c.Tag, err = parseKey("tag", doc.Tag, names.ParseTag); err != nil {
		return Config{}, err
	}
	if c.UpgradedToVersion, err = parseKey("upgradedToVersion", doc.UpgradedToVersion, version.Parse); err != nil {
		return Config{}, err
	}
	if c.Controller, err = parseKey("controller", doc.Controller, names.ParseControllerTag); err != nil {
		return Config{}, err
	}
	if c.Model, err = parseKey("model", doc.Model, names.ParseModelTag); err != nil {
		return Config{}, err
	}
	return c, c.Validate()
}

// parseKey leaves a missing value for Validate to name.
func parseKey[T any](key, text string, parse func(string) (T, error)) (value T, err error) {
	if text != "" {
		value, err = parse(text)
	}
	return value, errors.Annotate(err, key)
}
