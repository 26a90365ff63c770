package statusview

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/status"
)

const (
	maxMessage = 120
	maxVersion = 15
)

// TableOptions adjusts Table.
type TableOptions struct {
	Relations bool
	Colour    bool
	Storage   bool
}

// Table returns the status as sections of columns, leaving out the empty ones.
func (s Status) Table(options TableOptions) string {
	tables := []*terminal.Table{s.modelTable(), s.applicationTable(), s.unitTable(), s.minimumTable(), s.refreshTable(), s.machineTable()}
	if options.Relations {
		tables = append(tables, s.relationTable())
	}
	if options.Storage {
		tables = append(tables, s.Storage.Table("Storage Unit"))
	}
	var sections []string
	for _, table := range tables {
		if options.Colour {
			table.Colours = statusColour
		}
		if text := table.String(); text != "" {
			sections = append(sections, text)
		}
	}
	return strings.Join(sections, "\n")
}

func statusColour(column, text string) terminal.Colour {
	if !slices.Contains([]string{"Status", "Workload", "Agent", "State"}, column) {
		return ""
	}
	switch status.Value(text) {
	case status.Active, status.Idle, status.Started:
		return terminal.Good
	case status.Maintenance, status.Waiting, status.Allocating, status.Executing, status.Pending:
		return terminal.Pending
	case status.Blocked, status.Error, status.Failed, status.Lost, status.Down:
		return terminal.Bad
	}
	return ""
}

func message(text string) string { return terminal.Cut(terminal.Line(text), maxMessage) }

func (s Status) modelTable() *terminal.Table {
	m := s.Model
	table := &terminal.Table{Header: []string{"Model", "Controller", "Cloud/Region", "Version"}}
	row := []string{m.Name, m.Controller, strings.TrimSuffix(m.Cloud+"/"+m.Region, "/"), m.Version}
	notes := m.Status.Message
	if status.Value(m.Status.Current) == status.Destroying {
		notes = strings.TrimSuffix(m.Status.Current+": "+notes, ": ")
	} else if notes == "" && m.Available != "" {
		notes = "upgrade available: " + m.Available
	}
	for _, column := range [][2]string{{"SLA", m.SLA}, {"Timestamp", s.Controller.Timestamp}, {"Notes", message(notes)}} {
		if column[1] != "" {
			table.Header, row = append(table.Header, column[0]), append(row, column[1])
		}
	}
	table.Add(row...)
	return table
}

// eachUnit visits units in order, each followed by its subordinates.
func (s Status) eachUnit(visit func(name string, u unit, depth int)) {
	var walk func(units map[string]unit, depth int)
	walk = func(units map[string]unit, depth int) {
		for _, name := range terminal.SortedKeys(units) {
			visit(name, units[name], depth)
			walk(units[name].Subordinates, depth+1)
		}
	}
	for _, name := range terminal.SortedKeys(s.Applications) {
		walk(s.Applications[name].Units, 0)
	}
}

// eachMachine visits machines in order, each followed by its containers.
func eachMachine(machines map[string]machine, visit func(id string, m machine)) {
	for _, id := range terminal.SortedKeys(machines) {
		visit(id, machines[id])
		eachMachine(machines[id].Containers, visit)
	}
}

// scales counts each application's units: those whose agents are at work, and all.
func (s Status) scales() (ready, total map[string]int) {
	ready, total = map[string]int{}, map[string]int{}
	s.eachUnit(func(name string, u unit, _ int) {
		application, _, _ := strings.Cut(name, "/")
		total[application]++
		if agent := status.Value(u.Agent.Current); agent == status.Idle || agent == status.Executing {
			ready[application]++
		}
	})
	return ready, total
}

// minimumTable is apart from the applications' own, whose columns are Juju's.
func (s Status) minimumTable() *terminal.Table {
	ready, _ := s.scales()
	table := &terminal.Table{Header: []string{"Scaled app", "Minimum", "Ready"}, Right: []string{"Minimum", "Ready"}}
	for _, name := range terminal.SortedKeys(s.Applications) {
		if minimum := s.Applications[name].MinUnits; minimum > 0 {
			table.Add(name, strconv.Itoa(minimum), strconv.Itoa(ready[name]))
		}
	}
	return table
}

func (s Status) applicationTable() *terminal.Table {
	ready, total := s.scales()
	table := &terminal.Table{
		Header: []string{"App", "Version", "Status", "Scale", "Charm", "Channel", "Rev", "Exposed", "Message"},
		Right:  []string{"Scale", "Rev"},
	}
	for _, name := range terminal.SortedKeys(s.Applications) {
		a := s.Applications[name]
		scale, exposed := strconv.Itoa(total[name]), "no"
		if ready[name] != total[name] {
			scale = fmt.Sprintf("%d/%d", ready[name], total[name])
		}
		if a.Exposed {
			exposed = "yes"
		}
		table.Add(name, terminal.Cut(terminal.Line(a.Version), maxVersion), a.Status.Current, scale,
			a.CharmName, a.CharmChannel, strconv.Itoa(a.CharmRev), exposed, message(a.Status.Message))
	}
	return table
}

func (s Status) unitTable() *terminal.Table {
	table := &terminal.Table{Header: []string{"Unit", "Workload", "Agent", "Machine", "Public address", "Ports", "Message"}}
	s.eachUnit(func(name string, u unit, depth int) {
		if u.Leader {
			name += "*"
		}
		table.Add(strings.Repeat("  ", depth)+name, u.Workload.Current, u.Agent.Current,
			u.Machine, u.PublicAddress, groupPorts(u.OpenPorts), message(u.message()))
	})
	return table
}

var runningHookOrAction = regexp.MustCompile(`^running (?:(\S+) hook|action (\S+))`)

// message is the workload's, after whatever the agent is running or held up by.
func (u unit) message() string {
	doing := u.Agent.Message
	if match := runningHookOrAction.FindStringSubmatch(doing); match != nil {
		doing = cmp.Or(match[1], match[2])
	} else if u.Workload.Message == "" {
		return doing
	}
	if doing == "" || doing == u.Workload.Message || status.Value(u.Agent.Current) == status.Lost {
		return u.Workload.Message
	}
	return "(" + doing + ") " + u.Workload.Message
}

// groupPorts writes 80/tcp, 443/tcp and 53/udp as "80,443/tcp 53/udp".
func groupPorts(ports []string) string {
	byProtocol := map[string]map[string]bool{}
	var groups []string
	for _, port := range ports {
		number, protocol, ok := strings.Cut(port, "/")
		if !ok {
			groups = append(groups, port)
			continue
		}
		if byProtocol[protocol] == nil {
			byProtocol[protocol] = map[string]bool{}
		}
		byProtocol[protocol][number] = true
	}
	for _, protocol := range terminal.SortedKeys(byProtocol) {
		groups = append(groups, strings.Join(terminal.SortedKeys(byProtocol[protocol]), ",")+"/"+protocol)
	}
	return strings.Join(groups, " ")
}

func (s Status) machineTable() *terminal.Table {
	table := &terminal.Table{Header: []string{"Machine", "State", "Address", "Inst id", "Base", "AZ", "Message"}}
	eachMachine(s.Machines, func(id string, m machine) {
		var base, zone string
		if m.Base != (params.Base{}) {
			base = m.Base.Name + "@" + m.Base.Channel
		}
		for field := range strings.FieldsSeq(m.Hardware) {
			if value, ok := strings.CutPrefix(field, "availability-zone="); ok {
				zone = value
			}
		}
		// An agent has a message only when something is wrong, which matters more than "running".
		table.Add(id, m.Agent.Current, m.DNSName, m.InstanceID, base, zone, message(cmp.Or(m.Agent.Message, m.Instance.Message)))
	})
	return table
}

func (s Status) relationTable() *terminal.Table {
	rows := map[string][]string{}
	for _, relation := range s.relations {
		if len(relation.Endpoints) == 0 {
			continue
		}
		provider, requirer := relation.Endpoints[0], relation.Endpoints[len(relation.Endpoints)-1]
		if provider.Role == "requirer" {
			provider, requirer = requirer, provider
		}
		kind := "regular"
		if len(relation.Endpoints) == 1 {
			kind = "peer"
		} else if relation.Scope == "container" {
			kind = "subordinate"
		}
		note := relation.Status.Info
		if status.Value(relation.Status.Status) != status.Joined {
			note = strings.TrimSpace(relation.Status.Status + "  " + note)
		}
		row := []string{provider.ApplicationName + ":" + provider.Name, requirer.ApplicationName + ":" + requirer.Name, relation.Interface, kind, message(note)}
		rows[row[0]+" "+row[1]] = row
	}
	table := &terminal.Table{Header: []string{"Integration provider", "Requirer", "Interface", "Type", "Message"}}
	for _, key := range terminal.SortedKeys(rows) {
		table.Add(rows[key]...)
	}
	return table
}
