package params

// PayloadListArgs picks the payloads that match any of the patterns, or all if there are none.
type PayloadListArgs struct {
	Patterns []string `json:"patterns"`
}

// PayloadListResults lists payloads by unit, class and id.
type PayloadListResults struct {
	Results []Payload `json:"results"`
}

// Payload is a process or container that a charm has registered.
type Payload struct {
	Class  string   `json:"class"`
	Type   string   `json:"type"`
	ID     string   `json:"id"`
	Status string   `json:"status"`
	Labels []string `json:"labels"`
	// Unit and Machine are tags.
	Unit    string `json:"unit"`
	Machine string `json:"machine"`
}
