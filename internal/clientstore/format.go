package clientstore

import "go.yaml.in/yaml/v3"

// otherKeys carries, as they were written, the keys that Grigri does not use.
type otherKeys = map[string]yaml.Node

type controllersFile struct {
	Controllers map[string]controllerEntry `yaml:"controllers,omitempty"`
	Current     string                     `yaml:"current-controller,omitempty"`
	Other       otherKeys                  `yaml:",inline"`
}

type controllerEntry struct {
	UUID         string    `yaml:"uuid"`
	APIEndpoints []string  `yaml:"api-endpoints,flow"`
	CACert       string    `yaml:"ca-cert"`
	Cloud        string    `yaml:"cloud"`
	Region       string    `yaml:"region,omitempty"`
	Type         string    `yaml:"type,omitempty"`
	AgentVersion string    `yaml:"agent-version,omitempty"`
	Other        otherKeys `yaml:",inline"`
}

type accountsFile struct {
	Controllers map[string]accountEntry `yaml:"controllers,omitempty"`
	Other       otherKeys               `yaml:",inline"`
}

type accountEntry struct {
	User            string    `yaml:"user,omitempty"`
	Password        string    `yaml:"password,omitempty"`
	LastKnownAccess string    `yaml:"last-known-access,omitempty"`
	Other           otherKeys `yaml:",inline"`
}

type modelsFile struct {
	Controllers map[string]controllerModels `yaml:"controllers,omitempty"`
	Other       otherKeys                   `yaml:",inline"`
}

type controllerModels struct {
	// Models is keyed by owner/name.
	Models  map[string]modelEntry `yaml:"models,omitempty"`
	Current string                `yaml:"current-model,omitempty"`
	Other   otherKeys             `yaml:",inline"`
}

type modelEntry struct {
	UUID  string    `yaml:"uuid"`
	Type  string    `yaml:"type,omitempty"`
	Other otherKeys `yaml:",inline"`
}

const (
	ownFileName = "grigri.yaml"
	ownFormat   = 1
)

type ownFile struct {
	Version int `yaml:"version,omitempty"`
	// Controllers lists Grigri's controllers by UUID, since Juju may give a name to another.
	Controllers map[string]ownController `yaml:"controllers,omitempty"`
	// SSHKey is the public half of the client's key, if Grigri made it.
	SSHKey string    `yaml:"ssh-key,omitempty"`
	Other  otherKeys `yaml:",inline"`
}

type ownController struct {
	Cloud cloudEntry `yaml:"cloud"`
	Other otherKeys  `yaml:",inline"`
}

// cloudEntry is the stored form of cloud.Cloud.
type cloudEntry struct {
	Name       string            `yaml:"name"`
	Type       string            `yaml:"type"`
	Region     string            `yaml:"region,omitempty"`
	Endpoint   string            `yaml:"endpoint,omitempty"`
	Attributes map[string]string `yaml:"attributes,omitempty"`
}

type document struct {
	name    string
	content any
}

// documents lists the files in the order of writing. A controller exists once
// controllers.yaml names it, so that file comes last when one is added, and
// first when one is removed: a crash in between leaves only entries that
// nothing reads.
func (f *Files) documents() []document {
	controllers := []document{{"controllers.yaml", &f.controllers}}
	details := []document{{ownFileName, &f.own}, {"accounts.yaml", &f.accounts}, {"models.yaml", &f.models}}
	if len(f.removed) > 0 {
		return append(controllers, details...)
	}
	return append(details, controllers...)
}
