package cloud

// Profile is what charms ask of an LXD container, in LXD's own terms.
type Profile struct {
	Config  map[string]string            `json:"config,omitempty"`
	Devices map[string]map[string]string `json:"devices,omitempty"`
}

// IsZero reports whether the profile asks for nothing.
func (p Profile) IsZero() bool { return len(p.Config)+len(p.Devices) == 0 }
