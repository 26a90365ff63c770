package params

// Cloud describes a cloud.
type Cloud struct {
	Type             string   `json:"type"`
	AuthTypes        []string `json:"auth-types,omitempty"`
	Endpoint         string   `json:"endpoint,omitempty"`
	IdentityEndpoint string   `json:"identity-endpoint,omitempty"`
	StorageEndpoint  string   `json:"storage-endpoint,omitempty"`
	// Regions begins with the default one.
	Regions        []CloudRegion `json:"regions,omitempty"`
	CACertificates []string      `json:"ca-certificates,omitempty"`
	SkipTLSVerify  bool          `json:"skip-tls-verify,omitempty"`
	// Config and RegionConfig are the model defaults that the cloud starts with.
	Config            map[string]any            `json:"config,omitempty"`
	RegionConfig      map[string]map[string]any `json:"region-config,omitempty"`
	IsControllerCloud bool                      `json:"is-controller-cloud,omitempty"`
}

// CloudRegion is a region of a cloud. An endpoint that is empty is the cloud's.
type CloudRegion struct {
	Name             string `json:"name"`
	Endpoint         string `json:"endpoint,omitempty"`
	IdentityEndpoint string `json:"identity-endpoint,omitempty"`
	StorageEndpoint  string `json:"storage-endpoint,omitempty"`
}

// CloudsResult is the result of Cloud.Clouds.
type CloudsResult struct {
	// Clouds is keyed by tag.
	Clouds map[string]Cloud `json:"clouds,omitempty"`
}

// CloudResults is the result of Cloud.Cloud.
type CloudResults struct {
	Results []CloudResult `json:"results"`
}

// CloudResult is one item of CloudResults.
type CloudResult struct {
	Cloud *Cloud `json:"cloud,omitempty"`
	Error *Error `json:"error,omitempty"`
}

// AddCloudArgs is the argument of Cloud.AddCloud.
type AddCloudArgs struct {
	Name  string `json:"name"`
	Cloud Cloud  `json:"cloud"`
}

// UpdateCloudArgs is the argument of Cloud.UpdateCloud.
type UpdateCloudArgs struct {
	Clouds []AddCloudArgs `json:"clouds"`
}

// CloudCredential is a way to log in to a cloud.
type CloudCredential struct {
	AuthType   string            `json:"auth-type"`
	Attributes map[string]string `json:"attrs,omitempty"`
}

// TaggedCredential is a credential with its tag.
type TaggedCredential struct {
	Tag        string          `json:"tag"`
	Credential CloudCredential `json:"credential"`
}

// UpdateCredentialArgs is the argument of Cloud.UpdateCredentialsCheckModels.
type UpdateCredentialArgs struct {
	Credentials []TaggedCredential `json:"credentials"`
}

// UpdateCredentialResults is the result of Cloud.UpdateCredentialsCheckModels.
type UpdateCredentialResults struct {
	Results []UpdateCredentialResult `json:"results"`
}

// UpdateCredentialResult is one item of UpdateCredentialResults.
type UpdateCredentialResult struct {
	Tag   string `json:"tag"`
	Error *Error `json:"error,omitempty"`
}

// RevokeCredentialArgs is the argument of Cloud.RevokeCredentialsCheckModels.
type RevokeCredentialArgs struct {
	Credentials []RevokeCredentialArg `json:"credentials"`
}

// RevokeCredentialArg is one item of RevokeCredentialArgs.
type RevokeCredentialArg struct {
	Tag string `json:"tag"`
	// Force also takes the credential from the models that have it.
	Force bool `json:"force"`
}

// CloudCredentialArgs is the argument of Cloud.CredentialContents.
type CloudCredentialArgs struct {
	// Credentials, if empty, means all of the caller's.
	Credentials    []CloudCredentialArg `json:"credentials,omitempty"`
	IncludeSecrets bool                 `json:"include-secrets"`
}

// CloudCredentialArg names one of the caller's credentials.
type CloudCredentialArg struct {
	CloudName      string `json:"cloud-name"`
	CredentialName string `json:"credential-name"`
}

// CredentialContentResults is the result of Cloud.CredentialContents.
type CredentialContentResults struct {
	Results []CredentialContentResult `json:"results"`
}

// CredentialContentResult is one item of CredentialContentResults.
type CredentialContentResult struct {
	Result *ControllerCredentialInfo `json:"result,omitempty"`
	Error  *Error                    `json:"error,omitempty"`
}

// ControllerCredentialInfo describes a credential that a controller holds.
type ControllerCredentialInfo struct {
	Content CredentialContent `json:"content"`
}

// CredentialContent is a credential with its name.
type CredentialContent struct {
	Name  string `json:"name"`
	Cloud string `json:"cloud"`
	CloudCredential
}

// ChangeModelCredentialsParams is the argument of ModelManager.ChangeModelCredential.
type ChangeModelCredentialsParams struct {
	Models []ChangeModelCredentialParams `json:"model-credentials"`
}

// ChangeModelCredentialParams is one item of ChangeModelCredentialsParams.
type ChangeModelCredentialParams struct {
	ModelTag           string `json:"model-tag"`
	CloudCredentialTag string `json:"credential-tag"`
}
