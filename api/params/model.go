package params

import (
	"time"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
)

// ModelConfigResults is the result of ModelConfig.ModelGet.
type ModelConfigResults struct {
	Config map[string]ConfigValue `json:"config"`
}

// ConfigValue is a model config value with where it came from.
type ConfigValue struct {
	Value any `json:"value"`
	// Source is "default", "controller", "region" or "model".
	Source string `json:"source"`
}

// ModelSet is the argument of ModelConfig.ModelSet. A string is converted to its key's type.
type ModelSet struct {
	Config map[string]any `json:"config"`
}

// ModelUnset is the argument of ModelConfig.ModelUnset.
type ModelUnset struct {
	Keys []string `json:"keys"`
}

// GetConstraintsResults is the result of ModelConfig.GetModelConstraints.
type GetConstraintsResults struct {
	Constraints constraints.Value `json:"constraints"`
}

// ModelCreateArgs is the argument of ModelManager.CreateModel.
type ModelCreateArgs struct {
	Name               string         `json:"name"`
	OwnerTag           string         `json:"owner-tag"`
	Config             map[string]any `json:"config,omitempty"`
	CloudTag           string         `json:"cloud-tag,omitempty"`
	CloudRegion        string         `json:"region,omitempty"`
	CloudCredentialTag string         `json:"credential,omitempty"`
}

// ModelDescription is what ModelInfo and ModelSummary have in common.
type ModelDescription struct {
	Name           string         `json:"name"`
	UUID           string         `json:"uuid"`
	Type           string         `json:"type"`
	OwnerTag       string         `json:"owner-tag"`
	ControllerUUID string         `json:"controller-uuid"`
	IsController   bool           `json:"is-controller"`
	ProviderType   string         `json:"provider-type,omitempty"`
	CloudTag       string         `json:"cloud-tag"`
	CloudRegion    string         `json:"cloud-region,omitempty"`
	Life           life.Value     `json:"life"`
	Status         EntityStatus   `json:"status"`
	AgentVersion   version.Number `json:"agent-version"`

	CloudCredentialTag string `json:"cloud-credential-tag,omitempty"`
	DefaultSeries      string `json:"default-series,omitempty"`
}

// EntityStatus is a model's status. While the model is being destroyed, Info says what is left.
type EntityStatus struct {
	Status string     `json:"status"`
	Info   string     `json:"info"`
	Since  *time.Time `json:"since"`
}

// ModelInfo describes a model in full.
type ModelInfo struct {
	ModelDescription
	DefaultBase string             `json:"default-base,omitempty"`
	Users       []ModelUserInfo    `json:"users"`
	Machines    []ModelMachineInfo `json:"machines"`
}

// ModelUserInfo is one user's access to a model.
type ModelUserInfo struct {
	ModelTag    string `json:"model-tag"`
	UserName    string `json:"user"`
	DisplayName string `json:"display-name"`
	Access      string `json:"access"`
	// LastConnection is the user's last login to the controller or to any of its models.
	LastConnection *time.Time `json:"last-connection,omitempty"`
}

// ModelMachineInfo is a machine in brief.
type ModelMachineInfo struct {
	ID         string `json:"id"`
	InstanceID string `json:"instance-id,omitempty"`
	Status     string `json:"status,omitempty"`
	Message    string `json:"message,omitempty"`

	Hardware *MachineHardware `json:"hardware,omitempty"`
	// Controller marks a machine that runs the controller.
	Controller bool `json:"wants-vote,omitempty"`
	HasVote    bool `json:"has-vote,omitempty"`
	// Primary marks the one that runs the controller-wide workers.
	Primary bool `json:"ha-primary,omitempty"`
}

// ModelInfoResults is the result of ModelManager.ModelInfo.
type ModelInfoResults struct {
	Results []ModelInfoResult `json:"results"`
}

// ModelInfoResult is one item of ModelInfoResults.
type ModelInfoResult struct {
	Result *ModelInfo `json:"result,omitempty"`
	Error  *Error     `json:"error,omitempty"`
}

// ModelSummariesRequest is the argument of ModelManager.ListModelSummaries.
type ModelSummariesRequest struct {
	UserTag string `json:"user-tag"`
	// All includes, for a superuser, the models on which they have no grant.
	All bool `json:"all,omitempty"`
}

// ModelSummary describes a model in a list.
type ModelSummary struct {
	ModelDescription
	UserAccess string             `json:"user-access"`
	Counts     []ModelEntityCount `json:"counts"`
}

// ModelEntityCount counts a model's "machines", "cores" or "units".
type ModelEntityCount struct {
	Entity string `json:"entity"`
	Count  int    `json:"count"`
}

// ModelSummaryResults is the result of ModelManager.ListModelSummaries.
type ModelSummaryResults struct {
	Results []ModelSummaryResult `json:"results"`
}

// ModelSummaryResult is one item of ModelSummaryResults.
type ModelSummaryResult struct {
	Result *ModelSummary `json:"result,omitempty"`
	Error  *Error        `json:"error,omitempty"`
}

// UserModelList is the result of ModelManager.ListModels and Controller.AllModels.
type UserModelList struct {
	UserModels []UserModel `json:"user-models"`
}

// UserModel is one item of UserModelList.
type UserModel struct {
	Model Model `json:"model"`
}

// Model identifies a model.
type Model struct {
	Name     string `json:"name"`
	UUID     string `json:"uuid"`
	Type     string `json:"type"`
	OwnerTag string `json:"owner-tag"`
}

// DestroyModelsParams is the argument of ModelManager.DestroyModels.
type DestroyModelsParams struct {
	Models []DestroyModelParams `json:"models"`
}

// DestroyModelParams is one item of DestroyModelsParams.
type DestroyModelParams struct {
	ModelTag       string `json:"model-tag"`
	DestroyStorage *bool  `json:"destroy-storage,omitempty"`
	Force          bool   `json:"force,omitempty"`
	// MaxWait is how long Force lets each entity try to leave by itself.
	MaxWait *time.Duration `json:"max-wait,omitempty"`
}
