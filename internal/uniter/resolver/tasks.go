package resolver

// task needs a charm to run in. A failed hook does not hold it up: an operator
// may need it to mend the cause, even that of a failed install.
func task(local Local, remote Remote) Operation {
	if remote.TaskDue && (local.Installed || local.Pending != nil) {
		return Operation{Action: RunTask}
	}
	return Operation{}
}
