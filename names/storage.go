package names

import "strings"

var validHosted = whole(`(?:(?:` + machinePattern + `|` + unitPattern + `)/)?` + numberPattern)

// StorageTag identifies a storage instance.
type StorageTag struct{ id string }

// IsValidStorage reports whether id is a storage name and a number, such as "data/0".
func IsValidStorage(id string) bool { return validUnit.MatchString(id) }

// NewStorageTag returns the tag with the given id. It panics if the id is not valid.
func NewStorageTag(id string) StorageTag {
	return StorageTag{must(IsValidStorage, id, "storage instance id")}
}

// ParseStorageTag reads the string form of a StorageTag.
func ParseStorageTag(tag string) (StorageTag, error) { return parseAs[StorageTag](tag) }

func (t StorageTag) Kind() string   { return StorageTagKind }
func (t StorageTag) Id() string     { return t.id }
func (t StorageTag) String() string { return t.Kind() + "-" + hyphenate(t.id) }

// VolumeTag identifies a volume.
type VolumeTag struct{ id string }

// IsValidVolume reports whether id is a number, alone or after a machine id or unit name.
func IsValidVolume(id string) bool { return validHosted.MatchString(id) }

// NewVolumeTag returns the tag with the given id. It panics if the id is not valid.
func NewVolumeTag(id string) VolumeTag {
	return VolumeTag{must(IsValidVolume, id, "volume id")}
}

// ParseVolumeTag reads the string form of a VolumeTag.
func ParseVolumeTag(tag string) (VolumeTag, error) { return parseAs[VolumeTag](tag) }

func (t VolumeTag) Kind() string   { return VolumeTagKind }
func (t VolumeTag) Id() string     { return t.id }
func (t VolumeTag) String() string { return t.Kind() + "-" + hyphenate(t.id) }

// FilesystemTag identifies a filesystem.
type FilesystemTag struct{ id string }

// IsValidFilesystem reports whether id is a number, alone or after a machine id or unit name.
func IsValidFilesystem(id string) bool { return validHosted.MatchString(id) }

// NewFilesystemTag returns the tag with the given id. It panics if the id is not valid.
func NewFilesystemTag(id string) FilesystemTag {
	return FilesystemTag{must(IsValidFilesystem, id, "filesystem id")}
}

// ParseFilesystemTag reads the string form of a FilesystemTag.
func ParseFilesystemTag(tag string) (FilesystemTag, error) { return parseAs[FilesystemTag](tag) }

func (t FilesystemTag) Kind() string   { return FilesystemTagKind }
func (t FilesystemTag) Id() string     { return t.id }
func (t FilesystemTag) String() string { return t.Kind() + "-" + hyphenate(t.id) }

// hostedID decodes the id of a volume or filesystem. A unit's name starts with
// a letter and may have hyphens of its own; a machine's id does neither.
func hostedID(suffix string) string {
	if strings.IndexAny(suffix, "0123456789") == 0 {
		return slashAll(suffix)
	}
	return slashLast(slashLast(suffix))
}
