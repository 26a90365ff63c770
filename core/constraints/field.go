package constraints

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/yamlin"
)

// field reads and writes one field of a Value, whatever its type.
type field struct {
	name    string
	target  any
	get     func() (text string, isSet bool)
	set     func(text string) error
	inherit func(fallback field)
}

func bind[T any](name string, target **T, parse func(string) (T, error), format func(T) string) field {
	return field{
		name:   name,
		target: target,
		get: func() (string, bool) {
			if *target == nil {
				return "", false
			}
			return format(**target), true
		},
		set: func(text string) (err error) {
			*target = new(T)
			if text != "" {
				**target, err = parse(text)
			}
			// An empty list must not be null in JSON, which would read back as unset.
			if list, ok := any(*target).(*[]string); ok && *list == nil {
				*list = []string{}
			}
			return err
		},
		inherit: func(fallback field) {
			if *target == nil {
				*target = *fallback.target.(**T)
			}
		},
	}
}

func parseWord(text string) (string, error) { return text, nil }

func formatWord(word string) string { return word }

func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if !slices.Contains(choices, text) {
			return "", errors.Errorf("want one of %s", strings.Join(choices, ", "))
		}
		return text, nil
	}
}

func parseCount(text string) (uint64, error) {
	count, err := strconv.ParseUint(text, 10, 53)
	if err != nil {
		return 0, errors.New("want a whole number, zero or more")
	}
	return count, nil
}

func formatCount(count uint64) string {
	if count == 0 {
		return ""
	}
	return strconv.FormatUint(count, 10)
}

var sizePattern = regexp.MustCompile(`^(?i)(\d+(?:\.\d*)?|\.\d+)(?:([MGTP])(?:i?B)?)?$`)

// ParseSize reads a size such as 512M, 1.5G or 2GiB, and returns it in MiB,
// rounded up. A bare number is in MiB.
func ParseSize(text string) (uint64, error) {
	if match := sizePattern.FindStringSubmatch(text); match != nil {
		size, err := strconv.ParseFloat(match[1], 64)
		size = math.Ceil(math.Ldexp(size, 10*strings.Index("MGTP", strings.ToUpper(match[2]))))
		if err == nil && size < 1<<53 {
			return uint64(size), nil
		}
	}
	return 0, errors.NewNotValid(nil, "want a size such as 512M or 4G (M, G, T or P)")
}

func formatSize(size uint64) string {
	if size == 0 {
		return ""
	}
	return formatCount(size) + "M"
}

func parseList(text string) ([]string, error) {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' }), nil
}

func formatList(items []string) string { return strings.Join(items, ",") }

func parseBool(text string) (bool, error) {
	value, ok := yamlin.ParseBool(text)
	if !ok {
		return false, errors.New("want true or false")
	}
	return value, nil
}

func formatBool(value bool) string { return strconv.FormatBool(value) }
