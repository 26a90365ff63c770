package names

var validSpace = whole(`[a-z0-9]+(?:-[a-z0-9]+)*`)

// SpaceTag identifies a network space.
type SpaceTag struct{ id string }

// IsValidSpace reports whether id is groups of lower-case letters and digits, joined by hyphens.
func IsValidSpace(id string) bool { return validSpace.MatchString(id) }

// NewSpaceTag returns the tag with the given id. It panics if the id is not valid.
func NewSpaceTag(id string) SpaceTag {
	return SpaceTag{must(IsValidSpace, id, "space name")}
}

// ParseSpaceTag reads the string form of a SpaceTag.
func ParseSpaceTag(tag string) (SpaceTag, error) { return parseAs[SpaceTag](tag) }

func (t SpaceTag) Kind() string   { return SpaceTagKind }
func (t SpaceTag) Id() string     { return t.id }
func (t SpaceTag) String() string { return t.Kind() + "-" + t.id }

// SubnetTag identifies a subnet.
type SubnetTag struct{ id string }

// IsValidSubnet reports whether id is a number.
func IsValidSubnet(id string) bool { return validNumber.MatchString(id) }

// NewSubnetTag returns the tag with the given id. It panics if the id is not valid.
func NewSubnetTag(id string) SubnetTag {
	return SubnetTag{must(IsValidSubnet, id, "subnet id")}
}

// ParseSubnetTag reads the string form of a SubnetTag.
func ParseSubnetTag(tag string) (SubnetTag, error) { return parseAs[SubnetTag](tag) }

func (t SubnetTag) Kind() string   { return SubnetTagKind }
func (t SubnetTag) Id() string     { return t.id }
func (t SubnetTag) String() string { return t.Kind() + "-" + t.id }

// IPAddressTag identifies an IP address record.
type IPAddressTag struct{ id string }

// IsValidIPAddress reports whether id is a UUID in lower case.
func IsValidIPAddress(id string) bool { return validUUID.MatchString(id) }

// NewIPAddressTag returns the tag with the given id. It panics if the id is not valid.
func NewIPAddressTag(id string) IPAddressTag {
	return IPAddressTag{must(IsValidIPAddress, id, "IP address id")}
}

// ParseIPAddressTag reads the string form of an IPAddressTag.
func ParseIPAddressTag(tag string) (IPAddressTag, error) { return parseAs[IPAddressTag](tag) }

func (t IPAddressTag) Kind() string   { return IPAddressTagKind }
func (t IPAddressTag) Id() string     { return t.id }
func (t IPAddressTag) String() string { return t.Kind() + "-" + t.id }
