// Package constraints describes the machines that an operator will accept, in
// Juju's text and JSON forms.
//
// A nil field is unset and falls back to the model's constraints. A field that
// is set but empty, as by "mem=", cancels the model's.
package constraints

import (
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"
)

// Value is a set of constraints. Sizes are in MiB.
type Value struct {
	Arch             *string   `json:"arch,omitempty" yaml:"arch,omitempty"`
	Container        *string   `json:"container,omitempty" yaml:"container,omitempty"`
	CPUCores         *uint64   `json:"cores,omitempty" yaml:"cores,omitempty"`
	CPUPower         *uint64   `json:"cpu-power,omitempty" yaml:"cpu-power,omitempty"`
	Mem              *uint64   `json:"mem,omitempty" yaml:"mem,omitempty"`
	RootDisk         *uint64   `json:"root-disk,omitempty" yaml:"root-disk,omitempty"`
	RootDiskSource   *string   `json:"root-disk-source,omitempty" yaml:"root-disk-source,omitempty"`
	Tags             *[]string `json:"tags,omitempty" yaml:"tags,omitempty"`
	InstanceRole     *string   `json:"instance-role,omitempty" yaml:"instance-role,omitempty"`
	InstanceType     *string   `json:"instance-type,omitempty" yaml:"instance-type,omitempty"`
	Spaces           *[]string `json:"spaces,omitempty" yaml:"spaces,omitempty"`
	VirtType         *string   `json:"virt-type,omitempty" yaml:"virt-type,omitempty"`
	Zones            *[]string `json:"zones,omitempty" yaml:"zones,omitempty"`
	AllocatePublicIP *bool     `json:"allocate-public-ip,omitempty" yaml:"allocate-public-ip,omitempty"`
	ImageID          *string   `json:"image-id,omitempty" yaml:"image-id,omitempty"`
}

// fields lists v's fields in the order in which they are printed.
func (v *Value) fields() []field {
	return []field{
		bind("arch", &v.Arch, oneOf("amd64", "arm64", "ppc64el", "s390x", "riscv64"), formatWord),
		bind("container", &v.Container, oneOf("none", "lxd", "kvm"), formatWord),
		bind("cores", &v.CPUCores, parseCount, formatCount),
		bind("cpu-power", &v.CPUPower, parseCount, formatCount),
		bind("instance-role", &v.InstanceRole, parseWord, formatWord),
		bind("instance-type", &v.InstanceType, parseWord, formatWord),
		bind("mem", &v.Mem, ParseSize, formatSize),
		bind("root-disk", &v.RootDisk, ParseSize, formatSize),
		bind("root-disk-source", &v.RootDiskSource, parseWord, formatWord),
		bind("tags", &v.Tags, parseList, formatList),
		bind("spaces", &v.Spaces, parseList, formatList),
		bind("virt-type", &v.VirtType, parseWord, formatWord),
		bind("zones", &v.Zones, parseList, formatList),
		bind("allocate-public-ip", &v.AllocatePublicIP, parseBool, formatBool),
		bind("image-id", &v.ImageID, parseWord, formatWord),
	}
}

// Parse reads constraints such as "cores=2 mem=4G" from any number of
// arguments. A space within a value is written "\ ". Errors satisfy errors.NotValid.
func Parse(args ...string) (Value, error) {
	var v Value
	fields := v.fields()
	for _, arg := range args {
		for _, word := range strings.Fields(strings.ReplaceAll(arg, `\ `, "\x00")) {
			word = strings.ReplaceAll(word, "\x00", " ")
			if err := set(fields, word); err != nil {
				return Value{}, errors.NewNotValid(err, fmt.Sprintf("cannot use constraint %q", word))
			}
		}
	}
	return v, nil
}

func set(fields []field, word string) error {
	name, text, ok := strings.Cut(word, "=")
	if !ok {
		return errors.New("want NAME=VALUE, such as mem=4G")
	}
	if name == "cpu-cores" {
		name = "cores"
	}
	i := slices.IndexFunc(fields, func(f field) bool { return f.name == name })
	if i < 0 {
		names := make([]string, len(fields))
		for i, f := range fields {
			names[i] = f.name
		}
		return errors.Errorf("unknown name; use one of %s", strings.Join(names, ", "))
	}
	if _, repeated := fields[i].get(); repeated {
		return errors.Errorf("%s is already set", name)
	}
	if strings.Contains(text, "=") {
		return errors.New("separate constraints with spaces")
	}
	return fields[i].set(text)
}

// String returns the form that Parse reads.
func (v Value) String() string {
	var words []string
	for _, f := range v.fields() {
		if text, ok := f.get(); ok {
			words = append(words, f.name+"="+strings.ReplaceAll(text, " ", `\ `))
		}
	}
	return strings.Join(words, " ")
}

// IsZero reports whether no constraint is set.
func (v Value) IsZero() bool { return v == Value{} }

// Validate applies Parse's checks to a Value that came by another way, such as JSON.
func (v Value) Validate() error {
	_, err := Parse(v.String())
	return err
}

// WithFallbacks returns v with fallback's values for the constraints that v does not set.
func (v Value) WithFallbacks(fallback Value) Value {
	fallbacks := fallback.fields()
	for i, f := range v.fields() {
		f.inherit(fallbacks[i])
	}
	return v
}
