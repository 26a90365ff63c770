package clientfacades

import (
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

// nestSubordinates moves each subordinate unit from its application to its principal.
func nestSubordinates(full *params.FullStatus, applications []state.ApplicationOverview) {
	shown, subordinate := full.Applications, make(map[string]bool)
	for _, application := range applications {
		if !application.Subordinate {
			continue
		}
		subordinate[application.Name] = true
		own := shown[application.Name]
		own.SubordinateTo = append(own.SubordinateTo, application.Principals...)
		shown[application.Name] = own
		for _, unit := range application.Units {
			nested := own.Units[unit.Name]
			nested.Machine = ""
			shown[applicationOf(unit.Principal)].Units[unit.Principal].Subordinates[unit.Name] = nested
			delete(own.Units, unit.Name)
		}
	}
	for _, relation := range full.Relations {
		for i, endpoint := range relation.Endpoints {
			relation.Endpoints[i].Subordinate = subordinate[endpoint.ApplicationName]
		}
	}
}

// applicationOf is for the name of a unit that exists, which is valid.
func applicationOf(unit string) string {
	application, _ := names.UnitApplication(unit)
	return application
}
