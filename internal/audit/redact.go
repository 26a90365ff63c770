package audit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/grigri-dev/grigri/api/params"
)

const (
	hidden  = "*"
	maxText = 200
	// maxArgs is about how many bytes of a request's arguments are kept.
	maxArgs = 2048
	// itemCost is what is counted for a value or a key, beside its text.
	itemCost = 4
)

// isName reports whether a field, by its JSON key, holds nothing but the names
// or counts of things. Any other field is hidden, so a new one cannot leak.
func isName(key string) bool {
	switch key {
	case "access", "action", "application", "applications", "channel", "charm-url", "endpoints", "existing-label", "label",
		"machine", "machines", "min-units", "name", "num-units", "options", "receiver", "revision", "tag", "unit", "units", "uri", "user", "username":
		return true
	}
	return strings.HasSuffix(key, "-tag") || strings.HasSuffix(key, "-tags")
}

// redact describes decoded arguments. It goes by their Go types and not by the
// caller's JSON, so that a setting called "name" is not taken for a name.
func redact(args any) json.RawMessage {
	left := budget(maxArgs)
	fields, _ := left.describe(reflect.ValueOf(args), false).(map[string]any)
	if len(fields) == 0 {
		return nil
	}
	data, _ := json.Marshal(fields) // It holds only text, integers and booleans.
	return data
}

// budget is how many more bytes a description may have.
type budget int

func (b *budget) text(s string) string {
	s = clip(s)
	*b -= budget(len(s) + itemCost)
	return s
}

func clip(s string) string { return fmt.Sprintf("%.*s", maxText, s) }

func (b *budget) describe(v reflect.Value, shown bool) any {
	*b -= itemCost
	switch v = reflect.Indirect(v); {
	case v.Kind() == reflect.Struct:
		fields := map[string]any{}
		b.addFields(fields, v)
		return fields
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		return b.keys(v)
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		var items []any
		for i := range v.Len() {
			if *b <= 0 {
				return append(items, fmt.Sprintf("and %d more", v.Len()-i))
			}
			items = append(items, b.describe(v.Index(i), shown))
		}
		return items
	case v.Kind() == reflect.Bool:
		return v.Bool()
	case shown && v.Kind() == reflect.String:
		return b.text(v.String())
	case shown && v.CanInt():
		return v.Int()
	}
	return hidden
}

func (b *budget) addFields(fields map[string]any, v reflect.Value) {
	for i := range v.NumField() {
		field, value := v.Type().Field(i), v.Field(i)
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case value.IsZero() || key == "-":
		case field.Anonymous && key == "" && value.Kind() == reflect.Struct:
			b.addFields(fields, value)
		case field.IsExported():
			fields[b.text(cmp.Or(key, field.Name))] = b.describe(value, isName(key))
		}
	}
}

// keys describes a map, whose values are the user's own and are never kept.
func (b *budget) keys(v reflect.Value) map[string]any {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(x, y reflect.Value) int { return strings.Compare(x.String(), y.String()) })
	described := map[string]any{}
	for i, key := range keys {
		if *b <= 0 {
			described[fmt.Sprintf("and %d more", len(keys)-i)] = hidden
			break
		}
		described[b.text(key.String())] = hidden
	}
	return described
}

// outcome leaves out an error's message, which may quote a value.
func outcome(result any, failure *params.Error) string {
	if failure == nil {
		failure = firstError(reflect.ValueOf(result))
	}
	if failure == nil {
		return "ok"
	}
	return cmp.Or(failure.Code, "failed")
}

// firstError finds an item that failed in the result of a bulk method.
func firstError(v reflect.Value) *params.Error {
	if !v.IsValid() || !v.CanInterface() {
		return nil
	}
	if failure, ok := reflect.TypeAssert[*params.Error](v); ok {
		return failure
	}
	var count int
	var part func(int) reflect.Value
	switch v = reflect.Indirect(v); {
	case v.Kind() == reflect.Struct:
		count, part = v.NumField(), v.Field
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		count, part = v.Len(), v.Index
	}
	for i := range count {
		if failure := firstError(part(i)); failure != nil {
			return failure
		}
	}
	return nil
}
