// Package names identifies the entities of a controller, with the exported
// names of github.com/juju/names/v5.
//
// An id is what people type ("mysql/0"). A tag adds the kind, and its string
// is safe in a file name or URL ("unit-mysql-0"). Tags are comparable values.
//
// The machine, application, model and controller constructors accept any id.
// The others panic on a bad one, so check outside input with the kind's
// IsValid function, or use its Parse function, first.
package names

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/juju/errors"
)

// Tag identifies one entity.
type Tag interface {
	// Kind is the sort of entity, such as "unit".
	Kind() string
	// Id is the entity's name within its kind, such as "mysql/0".
	Id() string
	// String is the form that ParseTag reads, such as "unit-mysql-0".
	String() string
}

// The kinds of tag.
const (
	ActionTagKind           = "action"
	ApplicationTagKind      = "application"
	ApplicationOfferTagKind = "applicationoffer"
	CAASModelTagKind        = "caasmodel"
	CharmTagKind            = "charm"
	CloudTagKind            = "cloud"
	CloudCredentialTagKind  = "cloudcred"
	ControllerTagKind       = "controller"
	ControllerAgentTagKind  = "controller"
	EnvironTagKind          = "environment"
	FilesystemTagKind       = "filesystem"
	IPAddressTagKind        = "ipaddress"
	MachineTagKind          = "machine"
	ModelTagKind            = "model"
	OperationTagKind        = "operation"
	PayloadTagKind          = "payload"
	RelationTagKind         = "relation"
	SpaceTagKind            = "space"
	StorageTagKind          = "storage"
	SubnetTagKind           = "subnet"
	UnitTagKind             = "unit"
	UserTagKind             = "user"
	VolumeTagKind           = "volume"
)

const (
	numberPattern      = `(?:0|[1-9][0-9]*)`
	uuidPattern        = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	applicationPattern = `[a-z][a-z0-9]*(?:-[a-z0-9]*[a-z][a-z0-9]*)*`
	unitPattern        = applicationPattern + `/` + numberPattern
	machinePattern     = numberPattern + `(?:/[a-z]+/` + numberPattern + `)*`
)

var (
	validNumber = whole(numberPattern)
	validUUID   = whole(uuidPattern)
)

// whole compiles a pattern that must match from end to end.
func whole(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + pattern + `)$`)
}

// TagKind returns the kind of a tag string, without checking its id.
func TagKind(tag string) (string, error) {
	kind, _, found := strings.Cut(tag, "-")
	if !found || decoderFor(kind) == nil {
		return "", errors.Errorf("%q is not a valid tag", tag)
	}
	return kind, nil
}

// ParseTag reads a tag string of any kind.
func ParseTag(tag string) (Tag, error) {
	kind, err := TagKind(tag)
	if err != nil {
		return nil, err
	}
	parsed, ok := decoderFor(kind)(tag[len(kind)+1:])
	if !ok {
		return nil, invalidTag(tag, kind)
	}
	return parsed, nil
}

// ReadableString returns a tag as it reads in a sentence: "machine 0".
func ReadableString(tag Tag) string {
	if tag == nil {
		return ""
	}
	return tag.Kind() + " " + tag.Id()
}

// decoder reads what follows the kind in a tag string.
type decoder func(suffix string) (Tag, bool)

// decoderFor returns nil for an unknown kind.
func decoderFor(kind string) decoder {
	switch kind {
	case ActionTagKind:
		return decode(verbatim, IsValidAction, NewActionTag)
	case ApplicationTagKind:
		return decode(verbatim, IsValidApplication, NewApplicationTag)
	case ApplicationOfferTagKind:
		return decode(verbatim, IsValidApplicationOffer, NewApplicationOfferTag)
	case CAASModelTagKind:
		return decode(verbatim, IsValidCAASModel, NewCAASModelTag)
	case CharmTagKind:
		return decode(verbatim, IsValidCharm, NewCharmTag)
	case CloudTagKind:
		return decode(verbatim, IsValidCloud, NewCloudTag)
	case CloudCredentialTagKind:
		return decode(credentialID, IsValidCloudCredential, NewCloudCredentialTag)
	case ControllerTagKind:
		return decodeController
	case EnvironTagKind:
		return decode(verbatim, IsValidEnvironment, NewEnvironTag)
	case FilesystemTagKind:
		return decode(hostedID, IsValidFilesystem, NewFilesystemTag)
	case IPAddressTagKind:
		return decode(verbatim, IsValidIPAddress, NewIPAddressTag)
	case MachineTagKind:
		return decode(slashAll, IsValidMachine, NewMachineTag)
	case ModelTagKind:
		return decode(verbatim, IsValidModel, NewModelTag)
	case OperationTagKind:
		return decode(verbatim, IsValidOperation, NewOperationTag)
	case PayloadTagKind:
		return decode(verbatim, IsValidPayload, NewPayloadTag)
	case RelationTagKind:
		return decode(relationKey, IsValidRelation, NewRelationTag)
	case SpaceTagKind:
		return decode(verbatim, IsValidSpace, NewSpaceTag)
	case StorageTagKind:
		return decode(slashLast, IsValidStorage, NewStorageTag)
	case SubnetTagKind:
		return decode(verbatim, IsValidSubnet, NewSubnetTag)
	case UnitTagKind:
		return decode(slashLast, IsValidUnit, NewUnitTag)
	case UserTagKind:
		return decode(verbatim, IsValidUser, NewUserTag)
	case VolumeTagKind:
		return decode(hostedID, IsValidVolume, NewVolumeTag)
	}
	return nil
}

func decode[T Tag](toID func(string) string, valid func(string) bool, newTag func(string) T) decoder {
	return func(suffix string) (Tag, bool) {
		id := toID(suffix)
		if !valid(id) {
			return nil, false
		}
		return newTag(id), true
	}
}

func parseAs[T Tag](tag string) (T, error) {
	var zero T
	parsed, err := ParseTag(tag)
	if err != nil {
		return zero, err
	}
	typed, ok := parsed.(T)
	if !ok {
		return zero, invalidTag(tag, zero.Kind())
	}
	return typed, nil
}

func invalidTag(tag, kind string) error {
	return errors.Errorf("%q is not a valid %s tag", tag, kind)
}

// must returns id, and panics unless it is a valid one.
func must(valid func(string) bool, id, what string) string {
	if !valid(id) {
		panic(fmt.Sprintf("%q is not a valid %s", id, what))
	}
	return id
}

func verbatim(suffix string) string { return suffix }

func hyphenate(id string) string { return strings.ReplaceAll(id, "/", "-") }

func slashAll(suffix string) string { return strings.ReplaceAll(suffix, "-", "/") }

func slashLast(suffix string) string {
	i := strings.LastIndexByte(suffix, '-')
	if i < 0 {
		return suffix
	}
	return suffix[:i] + "/" + suffix[i+1:]
}
