package cloud

// Image is one that an image server publishes.
type Image struct {
	// Base is such as "ubuntu@24.04".
	Base string `json:"base"`
	Arch string `json:"arch"`
	// Type is "container" or "virtual-machine".
	Type string `json:"type"`
	// Serial begins with the date of the build, as in "20260101.1".
	Serial      string `json:"serial"`
	Fingerprint string `json:"fingerprint"`
}
