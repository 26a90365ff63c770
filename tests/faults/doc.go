// Package faults breaks a controller on three machines while clients use it,
// records what they saw, and checks that history against what Grigri promises.
//
// The tests need root, ip, nft and the build tag "faults". Run them with "make test-faults".
package faults
