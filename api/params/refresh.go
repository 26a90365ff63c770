package params

// ApplicationSetCharm is the argument of Application.SetCharm and Refresh.Roll.
type ApplicationSetCharm struct {
	ApplicationName string       `json:"application"`
	CharmURL        string       `json:"charm-url"`
	CharmOrigin     *CharmOrigin `json:"charm-origin,omitempty"`
	// ConfigSettings and ConfigSettingsYAML are as Config and ConfigYAML in ApplicationDeploy.
	ConfigSettings     map[string]string `json:"config-settings,omitempty"`
	ConfigSettingsYAML string            `json:"config-settings-yaml,omitempty"`
	// ResourceIDs maps names to the ids from Resources.AddPendingResources.
	ResourceIDs map[string]string `json:"resource-ids,omitempty"`
	// Force and ForceBase each accept a charm that is not meant for the application's machines.
	Force     bool `json:"force"`
	ForceBase bool `json:"force-base"`
	// ForceUnits changes nothing: a unit in error is always refreshed.
	ForceUnits bool `json:"force-units"`

	Channel            string                        `json:"channel"`
	Generation         string                        `json:"generation"`
	StorageConstraints map[string]StorageConstraints `json:"storage-constraints,omitempty"`
	EndpointBindings   map[string]string             `json:"endpoint-bindings,omitempty"`
}

// CharmURLOriginResult is the result of Application.GetCharmURLOrigin.
type CharmURLOriginResult struct {
	URL    string      `json:"url"`
	Origin CharmOrigin `json:"charm-origin"`
}

// Rollback is the argument of Refresh.Rollback, whose result is a CharmURL.
type Rollback struct {
	ApplicationName string `json:"application"`
	Rolling         bool   `json:"rolling,omitempty"`
}

// RollingRefresh is where an unfinished rolling refresh stands.
type RollingRefresh struct {
	// Done of the Total units run the new charm and are active.
	Done  int `json:"done"`
	Total int `json:"total"`
	// Unit is the one whose turn it is, and Message what is awaited of it.
	Unit    string `json:"unit,omitempty"`
	Message string `json:"message"`
	// Halted says that Unit is not expected to become active unaided.
	Halted bool `json:"halted"`
}
