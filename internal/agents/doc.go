// Package agents has a package beneath it for each manifold set. Its own tests
// hold all the sets to one catalogue, and write docs/workers.md from the two.
package agents
