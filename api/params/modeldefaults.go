package params

// ModelDefaultsResults is the result of ModelManager.ModelDefaultsForClouds.
type ModelDefaultsResults struct {
	Results []ModelDefaultsResult `json:"results"`
}

// ModelDefaultsResult is the model defaults of one cloud, by key.
type ModelDefaultsResult struct {
	Config map[string]ModelDefaults `json:"config"`
	Error  *Error                   `json:"error,omitempty"`
}

// ModelDefaults is the values that a key has at each level, weakest first.
type ModelDefaults struct {
	Default    any              `json:"default,omitempty"`
	Controller any              `json:"controller,omitempty"`
	Regions    []RegionDefaults `json:"regions,omitempty"`
}

// RegionDefaults is a key's value in one region.
type RegionDefaults struct {
	RegionName string `json:"region-name"`
	Value      any    `json:"value"`
}

// SetModelDefaults is the argument of ModelManager.SetModelDefaults.
type SetModelDefaults struct {
	Config []ModelDefaultValues `json:"config"`
}

// ModelDefaultValues changes the defaults of a cloud, or of one of its regions. A null resets its key.
type ModelDefaultValues struct {
	// CloudTag, if empty, is the controller's own cloud.
	CloudTag    string         `json:"cloud-tag,omitempty"`
	CloudRegion string         `json:"cloud-region,omitempty"`
	Config      map[string]any `json:"config"`
}

// UnsetModelDefaults is the argument of ModelManager.UnsetModelDefaults.
type UnsetModelDefaults struct {
	Keys []ModelUnsetKeys `json:"keys"`
}

// ModelUnsetKeys is one item of UnsetModelDefaults.
type ModelUnsetKeys struct {
	CloudTag    string   `json:"cloud-tag,omitempty"`
	CloudRegion string   `json:"cloud-region,omitempty"`
	Keys        []string `json:"keys"`
}
