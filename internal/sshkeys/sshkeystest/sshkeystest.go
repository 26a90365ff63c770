// Package sshkeystest has public keys for tests. Nobody has their private halves.
package sshkeystest

// Two keys with no comment, and the fingerprints that ssh-keygen gives the first.
const (
	One = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAICKWC79KDi5zmCl1SJg7u7ZWGBfEw28onH2bxWH3ztRS"
	Two = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDWLyuiQrb4mbYTX4DZtmo18qhI/Un1LZpW9s0Ivq6k0"

	OneMD5    = "b1:21:60:67:d6:d6:49:4c:3c:73:45:85:5b:c6:28:f6"
	OneSHA256 = "SHA256:bUFjNs2fdqhXqfu5PXKLgRUgq5hl6EniRoQsTUeI9Yc"
)
