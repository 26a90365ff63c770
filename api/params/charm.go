package params

import "encoding/json"

// CharmsResponse is the body of the reply to a charm upload. Every other HTTP
// route reports a failure in the same form.
type CharmsResponse struct {
	CharmURL  string `json:"charm-url,omitempty"`
	Error     string `json:"error,omitempty"`
	ErrorCode string `json:"error-code,omitempty"`
}

// CharmsList is the argument of Charms.List.
type CharmsList struct {
	// Names selects charms by name. None selects all.
	Names []string `json:"names"`
}

// CharmsListResult is the result of Charms.List.
type CharmsListResult struct {
	CharmURLs []string `json:"charm-urls"`
}

// CharmURL is the argument of Charms.CharmInfo.
type CharmURL struct {
	URL string `json:"url"`
}

// Charm is the result of Charms.CharmInfo.
type Charm struct {
	URL      string                 `json:"url"`
	Revision int                    `json:"revision"`
	Config   map[string]CharmOption `json:"config"`
	Meta     CharmMeta              `json:"meta"`
	Actions  CharmActions           `json:"actions"`
	Manifest CharmManifest          `json:"manifest"`
}

// CharmOption declares a config option.
type CharmOption struct {
	Type        string          `json:"type"`
	Description string          `json:"description,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`
}

// CharmMeta is a charm's metadata.
type CharmMeta struct {
	Name        string                   `json:"name"`
	Summary     string                   `json:"summary"`
	Description string                   `json:"description"`
	Subordinate bool                     `json:"subordinate"`
	Provides    map[string]CharmRelation `json:"provides,omitempty"`
	Requires    map[string]CharmRelation `json:"requires,omitempty"`
	Peers       map[string]CharmRelation `json:"peers,omitempty"`

	Resources map[string]CharmResourceMeta `json:"resources,omitempty"`
	Storage   map[string]CharmStorage      `json:"storage,omitempty"`
	// ExtraBindings has each name as both key and value.
	ExtraBindings map[string]string `json:"extra-bindings,omitempty"`
	Series        []string          `json:"series,omitempty"`
}

// CharmStorage declares a store. CountMax is -1 for no limit, and MinimumSize is in MiB.
type CharmStorage struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Type        string   `json:"type"`
	Shared      bool     `json:"shared"`
	ReadOnly    bool     `json:"read-only"`
	CountMin    int      `json:"count-min"`
	CountMax    int      `json:"count-max"`
	MinimumSize uint64   `json:"minimum-size"`
	Location    string   `json:"location,omitempty"`
	Properties  []string `json:"properties,omitempty"`
}

// CharmRelation declares an endpoint.
type CharmRelation struct {
	Name      string `json:"name"`
	Role      string `json:"role"`
	Interface string `json:"interface"`
	Optional  bool   `json:"optional"`
	Limit     int    `json:"limit"`
	Scope     string `json:"scope"`
}

// CharmActions declares a charm's actions.
type CharmActions struct {
	Specs map[string]CharmActionSpec `json:"specs,omitempty"`
}

// CharmActionSpec declares an action. Params is a JSON schema.
type CharmActionSpec struct {
	Description string          `json:"description"`
	Params      json.RawMessage `json:"params"`
}

// CharmManifest lists what a charm was built for.
type CharmManifest struct {
	Bases []CharmBase `json:"bases,omitempty"`
}

// CharmBase is a base with the architectures that a charm supports on it.
type CharmBase struct {
	Base
	Architectures []string `json:"architectures,omitempty"`
}
