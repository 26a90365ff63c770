// Package nested reaches into maps of maps by a path of keys, as the dotted keys
// of actions' parameters and results do.
package nested

// Set puts value at the end of a path of at least one key, in place of whatever is in its way.
func Set(values map[string]any, path []string, value any) {
	last := len(path) - 1
	for _, key := range path[:last] {
		inner, ok := values[key].(map[string]any)
		if !ok {
			inner = map[string]any{}
			values[key] = inner
		}
		values = inner
	}
	values[path[last]] = value
}

// Get returns what is at the end of a path, or nil.
func Get(value any, path []string) any {
	for _, key := range path {
		values, _ := value.(map[string]any)
		value = values[key]
	}
	return value
}
