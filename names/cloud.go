package names

import "strings"

const cloudPattern = `[a-zA-Z0-9][a-zA-Z0-9._-]*`

var (
	validCloud      = whole(cloudPattern)
	validCredential = whole(cloudPattern + `/` + userPattern + `/[a-zA-Z][a-zA-Z0-9.@_+-]*`)
)

// CloudTag identifies a cloud.
type CloudTag struct{ id string }

// IsValidCloud reports whether id is a cloud name.
func IsValidCloud(id string) bool { return validCloud.MatchString(id) }

// NewCloudTag returns the tag with the given id. It panics if the id is not valid.
func NewCloudTag(id string) CloudTag {
	return CloudTag{must(IsValidCloud, id, "cloud name")}
}

// ParseCloudTag reads the string form of a CloudTag.
func ParseCloudTag(tag string) (CloudTag, error) { return parseAs[CloudTag](tag) }

func (t CloudTag) Kind() string   { return CloudTagKind }
func (t CloudTag) Id() string     { return t.id }
func (t CloudTag) String() string { return t.Kind() + "-" + t.id }

// CloudCredentialTag identifies a user's credential for a cloud.
type CloudCredentialTag struct{ id string }

// IsValidCloudCredential reports whether id is "cloud/user/name".
func IsValidCloudCredential(id string) bool { return validCredential.MatchString(id) }

// ParseCloudCredentialTag reads the string form of a CloudCredentialTag.
func ParseCloudCredentialTag(tag string) (CloudCredentialTag, error) {
	return parseAs[CloudCredentialTag](tag)
}

func (t CloudCredentialTag) Kind() string   { return CloudCredentialTagKind }
func (t CloudCredentialTag) Id() string     { return t.id }
func (t CloudCredentialTag) String() string { return t.Kind() + "-" + credentialSuffix(t.id) }

// NewCloudCredentialTag returns the tag with the given id. It panics if the id is not valid.
func NewCloudCredentialTag(id string) CloudCredentialTag {
	t := CloudCredentialTag{must(IsValidCloudCredential, id, "cloud credential id")}
	return CloudCredentialTag{t.part(0) + "/" + NewUserTag(t.part(1)).id + "/" + t.part(2)}
}

// Cloud returns the cloud that the credential is for.
func (t CloudCredentialTag) Cloud() CloudTag { return CloudTag{t.part(0)} }

// Owner returns the user whose credential it is.
func (t CloudCredentialTag) Owner() UserTag { return UserTag{t.part(1)} }

// Name returns the credential's own name.
func (t CloudCredentialTag) Name() string { return t.part(2) }

// IsZero reports whether the tag names no credential.
func (t CloudCredentialTag) IsZero() bool { return t.id == "" }

func (t CloudCredentialTag) part(i int) string {
	if t.IsZero() {
		return ""
	}
	return strings.Split(t.id, "/")[i]
}

func credentialSuffix(id string) string { return strings.NewReplacer("_", "%5f", "/", "_").Replace(id) }

func credentialID(suffix string) string {
	return strings.NewReplacer("%5f", "_", "_", "/").Replace(suffix)
}
