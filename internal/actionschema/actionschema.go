// Package actionschema checks an action's parameters against the JSON Schema
// that its charm declares, and fills in their defaults.
//
// It is apart from package charm so that only the controller links the validator.
// A schema can make it read no file and reach no host.
package actionschema

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// maxProblems is how many faults one error names.
const maxProblems = 10

type object = map[string]any

// Apply checks parameters, a JSON object or nothing, and returns them with their
// defaults. As in Juju, a default neither is checked nor satisfies "required".
func Apply(schema, parameters json.RawMessage) (json.RawMessage, error) {
	declared, err := decode(schema)
	if err != nil {
		return nil, errors.Annotate(err, "cannot read the action's schema")
	}
	values, err := decode(parameters)
	if err != nil {
		return nil, errors.NewNotValid(err, "validation failed")
	}
	compiled, err := compile(declared)
	if err != nil {
		return nil, errors.NewNotValid(nil, "the charm's actions.yaml is not a valid schema: "+describe(err))
	}
	if err := compiled.Validate(values); err != nil {
		return nil, errors.NewNotValid(nil, "validation failed: "+describe(err))
	}
	insertDefaults(declared, values)
	return json.Marshal(values)
}

func decode(data json.RawMessage) (object, error) {
	if len(data) == 0 {
		return object{}, nil
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if value == nil {
		return object{}, err
	}
	values, ok := value.(object)
	if !ok {
		return nil, errors.New("want a map of names to values")
	}
	return values, nil
}

func compile(schema object) (*jsonschema.Schema, error) {
	const location = "charm:///actions.yaml"
	dropIdleRequired(schema)
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft4)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, schema); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}

// dropIdleRequired removes each "required" that lists no names. Charms have
// empty and boolean ones, which draft 4 forbids.
func dropIdleRequired(schema object) {
	if names, _ := schema["required"].([]any); len(names) == 0 {
		delete(schema, "required")
	}
	for _, property := range properties(schema) {
		dropIdleRequired(property)
	}
	if items, ok := schema["items"].(object); ok {
		dropIdleRequired(items)
	}
}

func properties(schema object) map[string]object {
	declared, _ := schema["properties"].(object)
	found := make(map[string]object, len(declared))
	for name, value := range declared {
		if property, ok := value.(object); ok {
			found[name] = property
		}
	}
	return found
}

func insertDefaults(schema, values object) {
	for name, property := range properties(schema) {
		value, given := values[name]
		if fallback := property["default"]; !given && fallback != nil {
			values[name] = fallback
			continue
		}
		if !given {
			value = object{}
		}
		if nested, ok := value.(object); ok {
			if insertDefaults(property, nested); len(nested) > 0 {
				values[name] = nested
			}
		}
	}
}

// describe puts the root causes of a failure on one line, each after its key.
func describe(err error) string {
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		err = invalid.Err
	}
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err.Error()
	}
	problems := slices.Compact(slices.Sorted(slices.Values(rootCauses(failure, message.NewPrinter(language.English)))))
	if len(problems) > maxProblems {
		problems = append(problems[:maxProblems], "and more")
	}
	return strings.Join(problems, "; ")
}

func rootCauses(failure *jsonschema.ValidationError, printer *message.Printer) (problems []string) {
	for _, cause := range failure.Causes {
		problems = append(problems, rootCauses(cause, printer)...)
	}
	if len(problems) > 0 {
		return problems
	}
	problem := failure.ErrorKind.LocalizedString(printer)
	if len(failure.InstanceLocation) > 0 {
		problem = strings.Join(failure.InstanceLocation, ".") + ": " + problem
	}
	return []string{problem}
}
