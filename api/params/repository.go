package params

import (
	"encoding/json"

	"github.com/grigri-dev/grigri/core/constraints"
)

// ResolveCharmsArgs is the argument of Charms.ResolveCharms.
type ResolveCharmsArgs struct {
	Resolve []ResolveCharm `json:"resolve"`
}

// ResolveCharm asks which revision of a charm or a bundle an origin means.
type ResolveCharm struct {
	// Reference is a name or a ch: URL. The revision that counts is the origin's.
	Reference string      `json:"reference"`
	Origin    CharmOrigin `json:"charm-origin"`
}

// ResolveCharmsResults is the result of Charms.ResolveCharms.
type ResolveCharmsResults struct {
	Results []ResolveCharmResult `json:"Results"`
}

// ResolveCharmResult is one item of ResolveCharmsResults.
type ResolveCharmResult struct {
	URL    string      `json:"url"`
	Origin CharmOrigin `json:"charm-origin"`
	// Clients of version 6 read SupportedSeries, and those of 7 SupportedBases. Each ends with the origin's.
	SupportedSeries []string `json:"supported-series"`
	SupportedBases  []Base   `json:"supported-bases"`
	Error           *Error   `json:"error,omitempty"`
}

// AddCharmWithOrigin is the argument of Charms.AddCharm.
type AddCharmWithOrigin struct {
	URL    string      `json:"url"`
	Origin CharmOrigin `json:"charm-origin"`
}

// CharmOriginResult is the result of Charms.AddCharm.
type CharmOriginResult struct {
	Origin CharmOrigin `json:"charm-origin"`
}

// CharmURLAndOrigins is the argument of Charms.GetDownloadInfos.
type CharmURLAndOrigins struct {
	Entities []CharmURLAndOrigin `json:"entities"`
}

// CharmURLAndOrigin is one item of CharmURLAndOrigins.
type CharmURLAndOrigin struct {
	URL    string      `json:"charm-url"`
	Origin CharmOrigin `json:"charm-origin"`
}

// DownloadInfoResults is the result of Charms.GetDownloadInfos.
type DownloadInfoResults struct {
	Results []DownloadInfoResult `json:"results"`
}

// DownloadInfoResult says where Charmhub serves an archive.
type DownloadInfoResult struct {
	URL    string      `json:"url"`
	Origin CharmOrigin `json:"charm-origin"`
}

// DeployFromRepositoryArgs is the argument of Application.DeployFromRepository.
type DeployFromRepositoryArgs struct {
	Args []DeployFromRepositoryArg `json:"Args"`
}

// DeployFromRepositoryArg makes an application from a charm on Charmhub. Most fields are as in ApplicationDeploy.
type DeployFromRepositoryArg struct {
	// CharmName is a name or a ch: URL.
	CharmName       string `json:"CharmName"`
	ApplicationName string `json:"ApplicationName"`
	Channel         string `json:"channel,omitempty"`
	Revision        *int   `json:"revision,omitempty"`
	Base            Base   `json:"base,omitzero"`
	// NumUnits is 1 if nil.
	NumUnits *int `json:"num-units,omitempty"`
	// Resources has a revision, or the name of a file that the client uploads afterwards.
	Resources map[string]string `json:"resources,omitempty"`
	DryRun    bool              `json:"DryRun"`

	AttachStorage    []string                      `json:"AttachStorage"`
	ConfigYAML       string                        `json:"ConfigYAML"`
	Constraints      constraints.Value             `json:"Cons"`
	Devices          map[string]json.RawMessage    `json:"Devices"`
	EndpointBindings map[string]string             `json:"endpoint-bindings,omitempty"`
	Force            bool                          `json:"force,omitempty"`
	Placement        []Placement                   `json:"Placement"`
	Storage          map[string]StorageConstraints `json:"Storage"`
	Trust            bool                          `json:"Trust"`
}

// DeployFromRepositoryResults is the result of Application.DeployFromRepository.
type DeployFromRepositoryResults struct {
	Results []DeployFromRepositoryResult `json:"Results"`
}

// DeployFromRepositoryResult is one item of DeployFromRepositoryResults.
type DeployFromRepositoryResult struct {
	Errors                 []*Error                 `json:"Errors"`
	Info                   DeployFromRepositoryInfo `json:"Info"`
	PendingResourceUploads []PendingResourceUpload  `json:"PendingResourceUploads"`
}

// DeployFromRepositoryInfo says what was deployed.
type DeployFromRepositoryInfo struct {
	// Name is the application's.
	Name         string `json:"name"`
	Architecture string `json:"architecture"`
	Base         Base   `json:"base,omitzero"`
	Channel      string `json:"channel"`
	Revision     int    `json:"revision"`
}

// PendingResourceUpload is a file that the client has yet to upload to the application.
type PendingResourceUpload struct {
	Name     string `json:"Name"`
	Filename string `json:"Filename"`
	Type     string `json:"Type"`
}
