package config

// AgentMetadataURLKey is the key of the address at which a controller looks for newer versions.
const AgentMetadataURLKey = "agent-metadata-url"

// AgentMetadataURL is the address of a directory of Grigri's packages, or empty.
func (m Model) AgentMetadataURL() string { return get[string](m, AgentMetadataURLKey) }

func parseOptionalURL(text string) (any, error) {
	if text == "" {
		return text, nil
	}
	return parseCharmhubURL(text)
}
