package clientstore

// SetAPIAddresses records where a controller is, under every name that it has.
func (f *Files) SetAPIAddresses(uuid string, addresses []string) {
	for name, entry := range f.controllers.Controllers {
		if entry.UUID == uuid {
			entry.APIEndpoints = addresses
			f.controllers.Controllers[name] = entry
		}
	}
}

// SetAgentVersion records the version that a controller runs.
func (f *Files) SetAgentVersion(name, version string) {
	if entry, ok := f.controllers.Controllers[name]; ok && version != "" {
		entry.AgentVersion = version
		f.controllers.Controllers[name] = entry
	}
}

// SetCACert records a renewed CA certificate, under every name that its controller has.
func (f *Files) SetCACert(uuid, caPEM string) {
	for name, entry := range f.controllers.Controllers {
		if entry.UUID == uuid {
			entry.CACert = caPEM
			f.controllers.Controllers[name] = entry
		}
	}
}
