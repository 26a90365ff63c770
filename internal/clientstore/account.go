package clientstore

// SetAccount records who is logged in to a controller. With no password, nobody is.
func (f *Files) SetAccount(controller string, account Account) {
	if !f.HasController(controller) {
		return
	}
	entry := f.accounts.Controllers[controller]
	if entry.User != account.User {
		// Whatever else Juju kept there was the other user's.
		entry.Other = nil
	}
	entry.User, entry.Password, entry.LastKnownAccess = account.User, account.Password, account.Access
	put(&f.accounts.Controllers, controller, entry)
}
