// Package system tests Grigri on real machines: LXD containers with systemd,
// cloud-init and sshd.
//
// The tests need root and the build tag "system", and refuse to run outside the
// testbed script, which gives them an LXD of their own with no uplink. Run them
// with "make test-system", or some with "make test-system TESTS=lxdSuite".
package system
