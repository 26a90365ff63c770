package names

const charmNamePattern = `(?:[a-z0-9.]+/){0,2}` + applicationPattern + `(?:-(?:-1|` + numberPattern + `))?`

var (
	validCharm   = whole(`local:` + charmNamePattern + `|(?:ch:|cs:)?(?:~` + userPartPattern + `/)?` + charmNamePattern)
	validPayload = whole(`[a-zA-Z](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?|` + uuidPattern)
)

// CharmTag identifies a charm.
type CharmTag struct{ id string }

// IsValidCharm reports whether id is a charm URL, such as "local:jammy/mysql-1".
func IsValidCharm(id string) bool { return validCharm.MatchString(id) }

// NewCharmTag returns the tag with the given id. It panics if the id is not valid.
func NewCharmTag(id string) CharmTag {
	return CharmTag{must(IsValidCharm, id, "charm name")}
}

// ParseCharmTag reads the string form of a CharmTag.
func ParseCharmTag(tag string) (CharmTag, error) { return parseAs[CharmTag](tag) }

func (t CharmTag) Kind() string   { return CharmTagKind }
func (t CharmTag) Id() string     { return t.id }
func (t CharmTag) String() string { return t.Kind() + "-" + t.id }

// ActionTag identifies one run of an action.
type ActionTag struct{ id string }

// IsValidAction reports whether id is a number or a UUID.
func IsValidAction(id string) bool { return validNumber.MatchString(id) || validUUID.MatchString(id) }

// NewActionTag returns the tag with the given id. It panics if the id is not valid.
func NewActionTag(id string) ActionTag {
	return ActionTag{must(IsValidAction, id, "action id")}
}

// ParseActionTag reads the string form of an ActionTag.
func ParseActionTag(tag string) (ActionTag, error) { return parseAs[ActionTag](tag) }

func (t ActionTag) Kind() string   { return ActionTagKind }
func (t ActionTag) Id() string     { return t.id }
func (t ActionTag) String() string { return t.Kind() + "-" + t.id }

// OperationTag identifies a group of actions that were asked for together.
type OperationTag struct{ id string }

// IsValidOperation reports whether id is a number.
func IsValidOperation(id string) bool { return validNumber.MatchString(id) }

// NewOperationTag returns the tag with the given id. It panics if the id is not valid.
func NewOperationTag(id string) OperationTag {
	return OperationTag{must(IsValidOperation, id, "operation id")}
}

// ParseOperationTag reads the string form of an OperationTag.
func ParseOperationTag(tag string) (OperationTag, error) { return parseAs[OperationTag](tag) }

func (t OperationTag) Kind() string   { return OperationTagKind }
func (t OperationTag) Id() string     { return t.id }
func (t OperationTag) String() string { return t.Kind() + "-" + t.id }

// PayloadTag identifies a workload that a charm has registered.
type PayloadTag struct{ id string }

// IsValidPayload reports whether id is a name that starts with a letter, or a UUID.
func IsValidPayload(id string) bool { return validPayload.MatchString(id) }

// NewPayloadTag returns the tag with the given id. It panics if the id is not valid.
func NewPayloadTag(id string) PayloadTag {
	return PayloadTag{must(IsValidPayload, id, "payload id")}
}

// ParsePayloadTag reads the string form of a PayloadTag.
func ParsePayloadTag(tag string) (PayloadTag, error) { return parseAs[PayloadTag](tag) }

func (t PayloadTag) Kind() string   { return PayloadTagKind }
func (t PayloadTag) Id() string     { return t.id }
func (t PayloadTag) String() string { return t.Kind() + "-" + t.id }
