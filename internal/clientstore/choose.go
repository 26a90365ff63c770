package clientstore

import (
	"cmp"
	"strings"

	"github.com/juju/errors"
)

// Choose returns the named controller. With no name it is the one that the
// environment names, or else the current one.
func (f *Files) Choose(name string, getenv func(string) string) (Controller, error) {
	if name == "" {
		ofModel, _, qualified := strings.Cut(getenv("JUJU_MODEL"), ":")
		if !qualified {
			ofModel = ""
		}
		named := getenv("JUJU_CONTROLLER")
		if ofModel != "" && named != "" && ofModel != named {
			return Controller{}, errors.Errorf("cannot choose a controller: JUJU_MODEL names %q but JUJU_CONTROLLER names %q\nUnset one of them.", ofModel, named)
		}
		name = cmp.Or(ofModel, named, f.CurrentController())
	}
	if name != "" {
		return f.Controller(name)
	}
	if known := f.ControllerNames(); len(known) > 0 {
		return Controller{}, errors.Errorf("no controller is selected\nSelect one with \"grigri switch NAME\": %s.", strings.Join(known, ", "))
	}
	return Controller{}, errors.New("no controllers registered\nMake one with \"grigri bootstrap local NAME\".")
}
