package state

// UnitDetails is a unit with what its relations hold.
type UnitDetails struct {
	UnitOverview
	Leader    bool
	Relations []RelationContents
}

// RelationContents is a relation from the side of one unit.
type RelationContents struct {
	ID         int
	Own, Other Endpoint
	// ApplicationData is the other application's databag.
	ApplicationData map[string]string
	// Units has the unit itself and its counterparts, by name.
	Units map[string]Participant
}

// Participant is a unit that is in a relation, or is yet to enter it.
type Participant struct {
	Entered bool
	Data    map[string]string
}

// UnitDetails describes a unit for an operator.
func (v ModelView) UnitDetails(name string) (UnitDetails, error) {
	unit, err := v.Unit(name)
	if err != nil {
		return UnitDetails{}, err
	}
	details := UnitDetails{UnitOverview: v.unitOverview(unit), Leader: v.Leader(unit.Application()) == name}
	if details.CharmURL == "" {
		// It has unpacked none, and will get this one.
		details.CharmURL = lookup[Application](v.r, v.keys.application(unit.Application())).releaseOf(unit).CharmURL
	}
	for _, relation := range v.unitRelations(unit) {
		databag := func(owner string) map[string]string {
			return lookup[settings](v.r, v.keys.databags(relation.ID)+owner).Values
		}
		own, other, _ := relation.Ends(unit.Application())
		contents := RelationContents{ID: relation.ID, Own: own, Other: other, ApplicationData: databag(other.Application), Units: map[string]Participant{}}
		for _, party := range append(v.Units(other.Application), unit) {
			if party.Name == name || v.inScope(relation, unit, party.Name) {
				contents.Units[party.Name] = Participant{Entered: v.isMember(relation.ID, party.Name), Data: databag(party.Name)}
			}
		}
		details.Relations = append(details.Relations, contents)
	}
	return details, nil
}
