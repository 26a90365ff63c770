package agentapi

// HookCancel is the operator's latest "cancel-hook" command for a unit.
type HookCancel struct {
	// Serial rises with each command. A hook heeds only those given while it runs.
	Serial int64 `json:"serial"`
	// Hook is the name of the one that was running, so that its successor is spared.
	Hook string `json:"hook"`
}
