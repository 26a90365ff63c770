package terminal

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// SortedKeys returns a map's keys as a person would order them: web/2 before web/10.
func SortedKeys[V any](m map[string]V) []string {
	return slices.SortedFunc(maps.Keys(m), compareNaturally)
}

func compareNaturally(a, b string) int {
	for a != "" && b != "" {
		numberA, numberB := leadingDigits(a), leadingDigits(b)
		if numberA == "" || numberB == "" {
			numberA, numberB = a[:1], b[:1]
		}
		if order := cmp.Or(cmp.Compare(len(numberA), len(numberB)), strings.Compare(numberA, numberB)); order != 0 {
			return order
		}
		a, b = a[len(numberA):], b[len(numberB):]
	}
	return strings.Compare(a, b)
}

func leadingDigits(s string) string {
	return s[:len(s)-len(strings.TrimLeft(s, "0123456789"))]
}
