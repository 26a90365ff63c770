package status

// The keys of Info.Data that explain a status. Times are in RFC 3339.
const (
	// KeyHook names the hook that is running, or that failed.
	KeyHook = "hook"
	// KeyStarted is when a running hook began. Only a slow one has it.
	KeyStarted = "started"

	// KeyError is why the hook last failed, and KeyFailures how often in a row it has.
	KeyError    = "error"
	KeyFailures = "failures"
	KeyExitCode = "exit-code"
	// KeyFailingSince is when the first of several failures was.
	KeyFailingSince = "failing-since"
	// KeyOutput has the last lines that it wrote to stderr or logged as errors.
	KeyOutput = "output"
	// KeyNextRetry is when a failed hook, or a failed call to the cloud, is tried again.
	KeyNextRetry = "next-retry"

	// KeyPaused says that the agent of a paused unit has come to rest.
	KeyPaused      = "paused"
	KeyPausedBy    = "paused-by"
	KeyPausedSince = "paused-since"

	// KeyLockHolder names who has the machine lock that the unit waits for: a
	// unit, or such as "machine 0".
	KeyLockHolder    = "lock-holder"
	KeyLockHeldSince = "lock-held-since"
)
