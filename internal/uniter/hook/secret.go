package hook

// Secret is what a secret hook is about. It never holds content.
type Secret struct {
	URI   string `json:"uri"`
	Label string `json:"label,omitempty"`
	// Revision is set for secret-expired and secret-remove.
	Revision int `json:"revision,omitempty"`
	// Event identifies the cause of the hook, and At is the Unix time at which it was taken up.
	Event string `json:"event"`
	At    int64  `json:"at"`
}

// IsSecret reports whether h is a secret hook.
func (h Hook) IsSecret() bool { return h.Secret.URI != "" }
