package hubtest

import (
	"net/http"
	"slices"
	"strings"
)

// The fields that each endpoint can be asked for. A path selects all that is under it.
const (
	infoFields = "result result.summary result.description result.publisher result.publisher.display-name channel-map " +
		"default-release default-release.channel.track default-release.resources default-release.revision.subordinate"
	findFields    = "result.summary result.store-url result.publisher.display-name default-release.revision.version"
	refreshFields = "download resources revision type"
)

func splitFields(r *http.Request) []string {
	return strings.FieldsFunc(r.FormValue("fields"), func(r rune) bool { return r == ',' })
}

// accepts answers with an error unless every field is known.
func accepts(w http.ResponseWriter, known string, fields []string) bool {
	for _, field := range fields {
		if !slices.Contains(strings.Fields(known), field) {
			fail(w, http.StatusBadRequest, "api-error", "Invalid field: "+field)
			return false
		}
	}
	return true
}

// only returns the parts of an object that the paths select.
func only(whole object, paths []string) object {
	picked := object{}
	for key, value := range whole {
		var below []string
		for _, path := range paths {
			if rest, ok := strings.CutPrefix(path, key+"."); ok {
				below = append(below, rest)
			}
		}
		if inner, isObject := value.(object); slices.Contains(paths, key) {
			picked[key] = value
		} else if isObject && len(below) > 0 {
			picked[key] = only(inner, below)
		}
	}
	return picked
}

// described is an entry with the fields asked for, and those that always come.
func described(entry object, fields []string) object {
	return only(entry, append([]string{"type", "id", "name"}, fields...))
}
