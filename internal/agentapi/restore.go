package agentapi

import "context"

// SurveyArgs names the units that are installed on a machine.
type SurveyArgs struct {
	Units []string `json:"units"`
}

// UnitSurvey is where a machine is ahead of a controller that was restored from a backup.
type UnitSurvey struct {
	// Strays were put there after the backup. They are neither to run nor to be recalled.
	Strays []string `json:"strays,omitempty"`
	// Passwordless had yet to be given a password.
	Passwordless []string `json:"passwordless,omitempty"`
}

// Survey tells the controller which units are installed.
func (d Deployer) Survey(ctx context.Context, units []string) (UnitSurvey, error) {
	return ask[UnitSurvey](ctx, d.facade, "Survey", SurveyArgs{Units: units})
}
