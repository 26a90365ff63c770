package names

import "strconv"

const shortIDLength = 6

var validModelName = whole(`[a-z0-9][a-z0-9-]*`)

// ModelTag identifies a model.
type ModelTag struct{ id string }

// IsValidModel reports whether id is a UUID in lower case.
func IsValidModel(id string) bool { return validUUID.MatchString(id) }

// NewModelTag returns the tag with the given id, which it does not check.
func NewModelTag(id string) ModelTag { return ModelTag{id} }

// ParseModelTag reads the string form of a ModelTag.
func ParseModelTag(tag string) (ModelTag, error) { return parseAs[ModelTag](tag) }

func (t ModelTag) Kind() string   { return ModelTagKind }
func (t ModelTag) Id() string     { return t.id }
func (t ModelTag) String() string { return t.Kind() + "-" + t.id }

// ShortId returns the first six characters of the model's UUID.
func (t ModelTag) ShortId() string { return t.id[:min(len(t.id), shortIDLength)] }

// IsValidModelName reports whether name is lower-case letters, digits and
// hyphens, and does not start with a hyphen.
func IsValidModelName(name string) bool { return validModelName.MatchString(name) }

// ControllerTag identifies a controller.
type ControllerTag struct{ id string }

// IsValidController reports whether id is a UUID in lower case.
func IsValidController(id string) bool { return validUUID.MatchString(id) }

// NewControllerTag returns the tag with the given id, which it does not check.
func NewControllerTag(id string) ControllerTag { return ControllerTag{id} }

// ParseControllerTag reads the string form of a ControllerTag.
func ParseControllerTag(tag string) (ControllerTag, error) { return parseAs[ControllerTag](tag) }

func (t ControllerTag) Kind() string   { return ControllerTagKind }
func (t ControllerTag) Id() string     { return t.id }
func (t ControllerTag) String() string { return t.Kind() + "-" + t.id }

// ControllerAgentTag identifies one of a controller's agents.
type ControllerAgentTag struct{ id string }

// IsValidControllerAgent reports whether id is a number.
func IsValidControllerAgent(id string) bool { return validNumber.MatchString(id) }

// NewControllerAgentTag returns the tag with the given id. It panics if the id is not valid.
func NewControllerAgentTag(id string) ControllerAgentTag {
	return ControllerAgentTag{must(IsValidControllerAgent, id, "controller agent id")}
}

// ParseControllerAgentTag reads the string form of a ControllerAgentTag.
func ParseControllerAgentTag(tag string) (ControllerAgentTag, error) {
	return parseAs[ControllerAgentTag](tag)
}

func (t ControllerAgentTag) Kind() string   { return ControllerAgentTagKind }
func (t ControllerAgentTag) Id() string     { return t.id }
func (t ControllerAgentTag) String() string { return t.Kind() + "-" + t.id }

// Number returns the agent's id as a number.
func (t ControllerAgentTag) Number() int {
	n, _ := strconv.Atoi(t.id)
	return n
}

// decodeController tells apart the two tags that share the kind "controller".
func decodeController(suffix string) (Tag, bool) {
	if IsValidControllerAgent(suffix) {
		return ControllerAgentTag{suffix}, true
	}
	return ControllerTag{suffix}, IsValidController(suffix)
}

// CAASModelTag identifies a Kubernetes model.
type CAASModelTag struct{ id string }

// IsValidCAASModel reports whether id is a UUID in lower case.
func IsValidCAASModel(id string) bool { return validUUID.MatchString(id) }

// NewCAASModelTag returns the tag with the given id, which it does not check.
func NewCAASModelTag(id string) CAASModelTag { return CAASModelTag{id} }

// ParseCAASModelTag reads the string form of a CAASModelTag.
func ParseCAASModelTag(tag string) (CAASModelTag, error) { return parseAs[CAASModelTag](tag) }

func (t CAASModelTag) Kind() string   { return CAASModelTagKind }
func (t CAASModelTag) Id() string     { return t.id }
func (t CAASModelTag) String() string { return t.Kind() + "-" + t.id }

// EnvironTag identifies a model by the name that Juju 1 gave it.
type EnvironTag struct{ id string }

// IsValidEnvironment reports whether id is a UUID in lower case.
func IsValidEnvironment(id string) bool { return validUUID.MatchString(id) }

// NewEnvironTag returns the tag with the given id, which it does not check.
func NewEnvironTag(id string) EnvironTag { return EnvironTag{id} }

// ParseEnvironTag reads the string form of an EnvironTag.
func ParseEnvironTag(tag string) (EnvironTag, error) { return parseAs[EnvironTag](tag) }

func (t EnvironTag) Kind() string   { return EnvironTagKind }
func (t EnvironTag) Id() string     { return t.id }
func (t EnvironTag) String() string { return t.Kind() + "-" + t.id }
