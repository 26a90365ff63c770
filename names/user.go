package names

import "strings"

// LocalUserDomain is the domain of the users that the controller itself
// authenticates. Ids and tags leave it out.
const LocalUserDomain = "local"

const (
	userPartPattern = `[a-zA-Z0-9][a-zA-Z0-9.+-]*[a-zA-Z0-9]`
	userPattern     = userPartPattern + `(?:@` + userPartPattern + `)?`
)

var (
	validUserPart = whole(userPartPattern)
	validUser     = whole(userPattern)
)

// UserTag identifies a user.
type UserTag struct{ id string }

// IsValidUser reports whether id is "name" or "name@domain".
func IsValidUser(id string) bool { return validUser.MatchString(id) }

// ParseUserTag reads the string form of a UserTag.
func ParseUserTag(tag string) (UserTag, error) { return parseAs[UserTag](tag) }

func (t UserTag) Kind() string   { return UserTagKind }
func (t UserTag) Id() string     { return t.id }
func (t UserTag) String() string { return t.Kind() + "-" + t.id }

// IsValidUserName reports whether name is a user's name without a domain.
func IsValidUserName(name string) bool { return validUserPart.MatchString(name) }

// NewUserTag returns the tag with the given id. It panics if the id is not valid.
func NewUserTag(id string) UserTag {
	return UserTag{strings.TrimSuffix(must(IsValidUser, id, "user id"), "@"+LocalUserDomain)}
}

// NewLocalUserTag returns a local user's tag. It panics if the name is not valid.
func NewLocalUserTag(name string) UserTag { return UserTag{must(IsValidUserName, name, "user name")} }

// Name returns the id without its domain.
func (t UserTag) Name() string {
	name, _, _ := strings.Cut(t.id, "@")
	return name
}

// Domain returns the user's domain, which is empty for a local user.
func (t UserTag) Domain() string {
	_, domain, _ := strings.Cut(t.id, "@")
	return domain
}

// IsLocal reports whether the controller itself authenticates the user.
func (t UserTag) IsLocal() bool { return t.Domain() == "" }
