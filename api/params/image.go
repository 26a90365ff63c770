package params

import "time"

// PublishedImages is the result of Images.List.
type PublishedImages struct {
	// Source is the URL of the model's image server, and empty if it uses none.
	Source string `json:"source"`
	// Refreshed is zero until the server has answered.
	Refreshed time.Time `json:"refreshed,omitzero"`
	// Problem says why the latest refresh failed.
	Problem string           `json:"problem,omitempty"`
	Images  []PublishedImage `json:"images"`
}

// PublishedImage is the newest build of a base.
type PublishedImage struct {
	Base string `json:"base"`
	Arch string `json:"arch"`
	// Type is "container" or "virtual-machine".
	Type   string `json:"type"`
	Serial string `json:"serial"`
	// Fingerprint is a value for the constraint image-id.
	Fingerprint string `json:"fingerprint"`
}
