package params

// BundleChangesParams is the argument of Bundle.GetChangesMapArgs.
type BundleChangesParams struct {
	// YAML is the bundle, followed by any overlays as further documents.
	YAML string `json:"yaml"`
}

// BundleChangesResults has the steps that deploy a bundle, or what is wrong with it.
type BundleChangesResults struct {
	Changes []BundleChange `json:"changes,omitempty"`
	Errors  []string       `json:"errors,omitempty"`
}

// BundleChange is one step, to be taken after those that it requires.
type BundleChange struct {
	ID string `json:"id"`
	// Method is addCharm, deploy, expose, setAnnotations, addRelation, addMachines or addUnit.
	Method   string           `json:"method"`
	Args     BundleChangeArgs `json:"args"`
	Requires []string         `json:"requires"`
}

// BundleChangeArgs has the arguments of every method. "$ID" stands for what the step ID made.
type BundleChangeArgs struct {
	Charm        string `json:"charm,omitempty"`
	Channel      string `json:"channel,omitempty"`
	Revision     *int   `json:"revision,omitempty"`
	Architecture string `json:"architecture,omitempty"`
	Series       string `json:"series,omitempty"`
	Base         string `json:"base,omitempty"`

	Application string `json:"application,omitempty"`
	// Options is text as typed, which Application.Deploy converts by each option's type.
	Options          map[string]string          `json:"options,omitempty"`
	Constraints      string                     `json:"constraints,omitempty"`
	Storage          map[string]string          `json:"storage,omitempty"`
	EndpointBindings map[string]string          `json:"endpoint-bindings,omitempty"`
	Resources        map[string]int             `json:"resources,omitempty"`
	ExposedEndpoints map[string]ExposedEndpoint `json:"exposed-endpoints,omitempty"`

	ID          string            `json:"id,omitempty"`
	EntityType  string            `json:"entity-type,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`

	Endpoint1     string `json:"endpoint1,omitempty"`
	Endpoint2     string `json:"endpoint2,omitempty"`
	ContainerType string `json:"container-type,omitempty"`
	ParentID      string `json:"parent-id,omitempty"`
	To            string `json:"to,omitempty"`
}

// ExportBundleParams is the argument of Bundle.ExportBundle.
type ExportBundleParams struct {
	IncludeCharmDefaults bool `json:"include-charm-defaults,omitempty"`
	IncludeSeries        bool `json:"include-series,omitempty"`
}

// ExportBundleResult has the text of a bundle.
type ExportBundleResult struct {
	Result string `json:"result"`
}

// MaxAnnotationsSize bounds the bytes of one entity's annotations, as JSON.
const MaxAnnotationsSize = 64 << 10

// AnnotationsSet is the argument of Annotations.Set.
type AnnotationsSet struct {
	Annotations []EntityAnnotations `json:"annotations"`
}

// EntityAnnotations is free-form notes on a model, an application, a unit or a machine. Setting an empty value deletes its key.
type EntityAnnotations struct {
	EntityTag   string            `json:"entity"`
	Annotations map[string]string `json:"annotations"`
}

// AnnotationsGetResults is the result of Annotations.Get.
type AnnotationsGetResults struct {
	Results []AnnotationsGetResult `json:"results"`
}

// AnnotationsGetResult is one item of AnnotationsGetResults.
type AnnotationsGetResult struct {
	EntityAnnotations
	Error ErrorResult `json:"error,omitzero"`
}
