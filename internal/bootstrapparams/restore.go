package bootstrapparams

// RestoreFile, in the machine's data directory, carries Restore as JSON. With it,
// the store is filled from a backup, and Params says only what is new about the machine.
const RestoreFile = "uploads/restore-params"

// Restore is what a controller that is being rebuilt needs beyond Params.
type Restore struct {
	// Archive is the backup's path on the machine.
	Archive string `json:"archive"`
	// StoreFormat is that of the backup's records.
	StoreFormat int `json:"store-format"`
	// User is the superuser who restores it, and is to have Params.AdminPassword.
	User string `json:"user"`
	// Instances has the id of each instance of the controller's that is still in its cloud.
	Instances []string `json:"instances,omitempty"`
	// Gaps is how many times over the id counters are to skip.
	Gaps int `json:"gaps"`
}
