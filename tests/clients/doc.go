// Package clients drives a real controller with a client library of Juju's.
//
// The tests need Node, the packages that testdata/package-lock.json pins and the
// build tag "clients". Run them with "make test-clients".
package clients
