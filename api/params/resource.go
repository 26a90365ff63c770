package params

import "time"

// The origins of a resource.
const (
	ResourceOriginUpload = "upload"
	ResourceOriginStore  = "store"
)

// CharmResource is a resource as a charm declares it, with its content if it has any.
type CharmResource struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Path        string `json:"path"`
	Description string `json:"description,omitempty"`
	Origin      string `json:"origin"`
	Revision    int    `json:"revision"`
	// Fingerprint is the content's SHA-384.
	Fingerprint []byte `json:"fingerprint"`
	Size        int64  `json:"size"`
}

// CharmResourceMeta declares a resource.
type CharmResourceMeta struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Path        string `json:"path"`
	Description string `json:"description"`
}

// Resource is one of an application's resources. Timestamp is zero until it has content.
type Resource struct {
	CharmResource
	ID          string    `json:"id"`
	PendingID   string    `json:"pending-id"`
	Application string    `json:"application"`
	Username    string    `json:"username"`
	Timestamp   time.Time `json:"timestamp"`
}

// AddPendingResourcesArgs is the argument of Resources.AddPendingResources.
type AddPendingResourcesArgs struct {
	// Tag is the application's, which need not exist.
	Tag       string          `json:"tag"`
	URL       string          `json:"url"`
	Resources []CharmResource `json:"resources"`
	// Origin has the channel that gives a resource from the store whose revision is negative.
	Origin CharmOrigin `json:"charm-origin,omitzero"`
}

// AddPendingResourcesResult has an id for each resource.
type AddPendingResourcesResult struct {
	PendingIDs []string `json:"pending-ids"`
}

// ResourcesResults is the result of Resources.ListResources.
type ResourcesResults struct {
	Results []ResourcesResult `json:"results"`
}

// ResourcesResult is one application's resources.
type ResourcesResult struct {
	Resources           []Resource      `json:"resources"`
	CharmStoreResources []CharmResource `json:"charm-store-resources"`
	UnitResources       []UnitResources `json:"unit-resources"`
	Error               *Error          `json:"error,omitempty"`
}

// UnitResources is what a unit has fetched.
type UnitResources struct {
	Tag       string     `json:"tag"`
	Resources []Resource `json:"resources"`
}

// ResourceUpload is the body of the reply to a resource's upload.
type ResourceUpload struct {
	Resource Resource `json:"resource"`
}
