package statusview

import (
	"fmt"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

// refreshTable says where each rolling refresh stands, and which units run
// another charm than their application's.
func (s Status) refreshTable() *terminal.Table {
	table := &terminal.Table{Header: []string{"Refreshing", "Charm", "Message"}}
	for _, name := range terminal.SortedKeys(s.Applications) {
		a := s.Applications[name]
		if r := a.RollingRefresh; r != nil {
			stage := "rolling"
			if r.Halted {
				stage = "halted"
			}
			table.Add(name, a.Charm, message(fmt.Sprintf("%s, %d/%d done: %s", stage, r.Done, r.Total, r.Message)))
		}
	}
	s.eachUnit(func(name string, u unit, _ int) {
		if u.UpgradingFrom != "" {
			table.Add(name, u.UpgradingFrom, "not yet refreshed")
		}
	})
	return table
}
