package clientstore

// Supersede frees a controller's name for AddController, and leaves it selected if it was.
func (f *Files) Supersede(name string) { delete(f.controllers.Controllers, name) }
