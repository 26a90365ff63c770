package cloud

import "strings"

// The Attributes in which a provider says that all its machines have one base,
// or one architecture, whatever is asked for.
const (
	BaseAttribute = "base"
	ArchAttribute = "arch"
)

// Trait returns one value of Hardware, such as that of "arch", or "".
func (i Instance) Trait(name string) string {
	for field := range strings.FieldsSeq(i.Hardware) {
		if value, ok := strings.CutPrefix(field, name+"="); ok {
			return value
		}
	}
	return ""
}
