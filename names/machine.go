package names

import "strings"

var validMachine = whole(machinePattern)

// MachineTag identifies a machine or a container.
type MachineTag struct{ id string }

// IsValidMachine reports whether id is a machine id, such as "0" or "0/lxd/1".
func IsValidMachine(id string) bool { return validMachine.MatchString(id) }

// NewMachineTag returns the tag with the given id, which it does not check.
func NewMachineTag(id string) MachineTag { return MachineTag{id} }

// ParseMachineTag reads the string form of a MachineTag.
func ParseMachineTag(tag string) (MachineTag, error) { return parseAs[MachineTag](tag) }

func (t MachineTag) Kind() string   { return MachineTagKind }
func (t MachineTag) Id() string     { return t.id }
func (t MachineTag) String() string { return t.Kind() + "-" + hyphenate(t.id) }

// IsContainerMachine reports whether id is that of a container.
func IsContainerMachine(id string) bool { return IsValidMachine(id) && strings.Contains(id, "/") }

// Parent returns the tag of a container's host, and nil for any other machine.
func (t MachineTag) Parent() Tag {
	parts := strings.Split(t.id, "/")
	if len(parts) < 3 {
		return nil
	}
	return MachineTag{strings.Join(parts[:len(parts)-2], "/")}
}

// ContainerType returns "lxd" for 0/lxd/1, and "" for a machine that is no container.
func (t MachineTag) ContainerType() string {
	parts := strings.Split(t.id, "/")
	if len(parts) < 3 {
		return ""
	}
	return parts[len(parts)-2]
}

// ChildId returns the last number of the id.
func (t MachineTag) ChildId() string { return t.id[strings.LastIndexByte(t.id, '/')+1:] }
