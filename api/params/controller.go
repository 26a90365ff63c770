package params

import (
	"encoding/json"
	"time"
)

// ControllerConfigResult is the result of Controller.ControllerConfig.
type ControllerConfigResult struct {
	Config map[string]any `json:"config"`
}

// ControllerAPIInfoResults is the result of Controller.ControllerAPIInfoForModels.
type ControllerAPIInfoResults struct {
	Results []ControllerAPIInfoResult `json:"results"`
}

// ControllerAPIInfoResult says how to reach the controller of one model.
type ControllerAPIInfoResult struct {
	Addresses []string `json:"addresses"`
	CACert    string   `json:"cacert"`
	Error     *Error   `json:"error,omitempty"`
}

// DestroyControllerArgs is the argument of Controller.DestroyController.
type DestroyControllerArgs struct {
	DestroyModels  bool           `json:"destroy-models"`
	DestroyStorage *bool          `json:"destroy-storage,omitempty"`
	Force          bool           `json:"force,omitempty"`
	MaxWait        *time.Duration `json:"max-wait,omitempty"`
}

// ControllerConfigSet is the argument of Controller.ConfigSet. A null resets its key.
type ControllerConfigSet struct {
	Config map[string]any `json:"config"`
}

// EngineReportArgs is the argument of Engines.Report, which only Grigri has.
type EngineReportArgs struct {
	// Target is a machine id, a unit name or "model".
	Target string `json:"target"`
}

// EngineReport is the live report of one dependency engine.
type EngineReport struct {
	Report json.RawMessage `json:"report"`
}
