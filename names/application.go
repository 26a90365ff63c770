package names

import (
	"strconv"
	"strings"

	"github.com/juju/errors"
)

const endpointPattern = applicationPattern + `:[a-z][a-z0-9]*(?:[_-][a-z0-9]+)*`

var (
	validApplication = whole(applicationPattern)
	validUnit        = whole(unitPattern)
	validRelation    = whole(endpointPattern + `(?: ` + endpointPattern + `)?`)
)

// ApplicationTag identifies an application.
type ApplicationTag struct{ id string }

// IsValidApplication reports whether id is an application name: lower-case
// letters, digits and hyphens, with a letter first and one in every part.
func IsValidApplication(id string) bool { return validApplication.MatchString(id) }

// NewApplicationTag returns the tag with the given id, which it does not check.
func NewApplicationTag(id string) ApplicationTag { return ApplicationTag{id} }

// ParseApplicationTag reads the string form of an ApplicationTag.
func ParseApplicationTag(tag string) (ApplicationTag, error) { return parseAs[ApplicationTag](tag) }

func (t ApplicationTag) Kind() string   { return ApplicationTagKind }
func (t ApplicationTag) Id() string     { return t.id }
func (t ApplicationTag) String() string { return t.Kind() + "-" + t.id }

// UnitTag identifies a unit.
type UnitTag struct{ id string }

// IsValidUnit reports whether id is a unit name, such as "mysql/0".
func IsValidUnit(id string) bool { return validUnit.MatchString(id) }

// NewUnitTag returns the tag with the given id. It panics if the id is not valid.
func NewUnitTag(id string) UnitTag {
	return UnitTag{must(IsValidUnit, id, "unit name")}
}

// ParseUnitTag reads the string form of a UnitTag.
func ParseUnitTag(tag string) (UnitTag, error) { return parseAs[UnitTag](tag) }

func (t UnitTag) Kind() string   { return UnitTagKind }
func (t UnitTag) Id() string     { return t.id }
func (t UnitTag) String() string { return t.Kind() + "-" + hyphenate(t.id) }

// Number returns the unit's number within its application.
func (t UnitTag) Number() int {
	n, _ := UnitNumber(t.id)
	return n
}

// UnitApplication returns the name of a unit's application.
func UnitApplication(unit string) (string, error) {
	application, _, err := splitUnit(unit)
	return application, err
}

// UnitNumber returns a unit's number within its application.
func UnitNumber(unit string) (int, error) {
	_, number, err := splitUnit(unit)
	return number, err
}

func splitUnit(unit string) (application string, number int, err error) {
	application, digits, _ := strings.Cut(unit, "/")
	number, err = strconv.Atoi(digits)
	if err != nil || !IsValidUnit(unit) {
		return "", 0, errors.Errorf("%q is not a valid unit name", unit)
	}
	return application, number, nil
}

// RelationTag identifies a relation.
type RelationTag struct{ id string }

// IsValidRelation reports whether id is a relation key: two endpoints, as in
// "wp:db mysql:server", or one for a peer relation.
func IsValidRelation(id string) bool { return validRelation.MatchString(id) }

// NewRelationTag returns the tag with the given id. It panics if the id is not valid.
func NewRelationTag(id string) RelationTag {
	return RelationTag{must(IsValidRelation, id, "relation key")}
}

// ParseRelationTag reads the string form of a RelationTag.
func ParseRelationTag(tag string) (RelationTag, error) { return parseAs[RelationTag](tag) }

func (t RelationTag) Kind() string   { return RelationTagKind }
func (t RelationTag) Id() string     { return t.id }
func (t RelationTag) String() string { return t.Kind() + "-" + relationSuffix(t.id) }

func relationSuffix(key string) string { return strings.NewReplacer(":", ".", " ", "#").Replace(key) }

func relationKey(suffix string) string {
	return strings.NewReplacer(".", ":", "#", " ").Replace(suffix)
}

// ApplicationOfferTag identifies an offer of an application to other models.
type ApplicationOfferTag struct{ id string }

// IsValidApplicationOffer reports whether id is a UUID in lower case.
func IsValidApplicationOffer(id string) bool { return validUUID.MatchString(id) }

// NewApplicationOfferTag returns the tag with the given id. It panics if the id is not valid.
func NewApplicationOfferTag(id string) ApplicationOfferTag {
	return ApplicationOfferTag{must(IsValidApplicationOffer, id, "application offer UUID")}
}

// ParseApplicationOfferTag reads the string form of an ApplicationOfferTag.
func ParseApplicationOfferTag(tag string) (ApplicationOfferTag, error) {
	return parseAs[ApplicationOfferTag](tag)
}

func (t ApplicationOfferTag) Kind() string   { return ApplicationOfferTagKind }
func (t ApplicationOfferTag) Id() string     { return t.id }
func (t ApplicationOfferTag) String() string { return t.Kind() + "-" + t.id }
