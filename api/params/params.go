// Package params holds the types that cross the client API.
//
// Their JSON is that of Juju 3.6, oddities included, so that Juju's clients
// work unchanged. A request type also has the fields that ask for features
// Grigri lacks, so that the controller can refuse them rather than ignore them.
package params

import "errors"

// Entity names one thing by its tag, such as "unit-web-0".
type Entity struct {
	Tag string `json:"tag"`
}

// Entities is the argument of most bulk methods, whose results come in the same order.
type Entities struct {
	Entities []Entity `json:"entities"`
}

// ErrorResult is the outcome of one item of a bulk method that returns nothing.
type ErrorResult struct {
	Error *Error `json:"error,omitempty"`
}

// ErrorResults is the outcome of a bulk method that returns nothing.
type ErrorResults struct {
	Results []ErrorResult `json:"results"`
}

// Combine joins the errors of the items that failed. It is nil if none did.
func (r ErrorResults) Combine() error {
	var failed []error
	for _, result := range r.Results {
		if result.Error != nil {
			failed = append(failed, result.Error)
		}
	}
	return errors.Join(failed...)
}

// Base is an operating system, such as {"ubuntu", "24.04"}. A channel may end in "/stable".
type Base struct {
	Name    string `json:"name"`
	Channel string `json:"channel"`
}

// MachineScope is the Scope of a Placement whose Directive is a machine id.
const MachineScope = "#"

// Placement says where a unit or machine is to go.
type Placement struct {
	// Scope is MachineScope, a container type, or a model's UUID for a
	// directive that the provider interprets.
	Scope     string `json:"scope"`
	Directive string `json:"directive"`
}

// StorageConstraints asks for storage.
type StorageConstraints struct {
	Pool  string `json:"Pool"`
	Size  uint64 `json:"Size"`
	Count uint64 `json:"Count"`
}
