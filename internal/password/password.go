// Package password makes passwords, and the hashes that the controller keeps
// in their place.
//
// An agent's password is random, so a fast hash protects it, and thousands of
// agents can log in at once. A user's may be guessable, so its hash is slow and salted.
package password

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/crypto/argon2"
)

// MinAgentLength is the length below which a password cannot be random enough
// for AgentHash.
const MinAgentLength = 24

// Random returns a password with at least 128 bits of entropy, in letters and digits.
func Random() string { return rand.Text() }

// CheckAgent refuses a password that is too short for an agent.
func CheckAgent(password string) error {
	if len(password) < MinAgentLength {
		return errors.NewNotValid(nil, fmt.Sprintf("an agent's password needs at least %d random characters", MinAgentLength))
	}
	return nil
}

// MaxUserLength is the most bytes that a user's password may have.
const MaxUserLength = 1024

// CheckUser refuses a password that a user may not choose.
func CheckUser(password string) error {
	if password == "" || len(password) > MaxUserLength {
		return errors.NewNotValid(nil, fmt.Sprintf("a password must have from 1 to %d bytes", MaxUserLength))
	}
	return nil
}

var randomShape = regexp.MustCompile(`^[A-Z2-7]{26,}$`)

// LooksRandom reports whether password could be one from Random, which nobody remembers.
func LooksRandom(password string) bool { return randomShape.MatchString(password) }

// AgentHash returns the hash of an agent's password.
func AgentHash(password string) string {
	sum := sha256.Sum256([]byte(password))
	return base64.RawStdEncoding.EncodeToString(sum[:])
}

// MatchesAgent reports whether hash is the AgentHash of password. Nothing
// matches an empty hash.
func MatchesAgent(password, hash string) bool { return equal(AgentHash(password), hash) }

// cost is Argon2id's work factor. It is stored with each hash, so that it can rise.
type cost struct {
	memoryKiB, passes uint32
}

const (
	costFormat = "$argon2id$v=19$m=%d,t=%d,p=1$"
	memoryKiB  = 19 * 1024
	passes     = 2
	saltLength = 16
	keyLength  = 32
)

// UserHash returns a salted Argon2id hash of a user's password, in PHC string format.
func UserHash(password string) string {
	salt := make([]byte, saltLength)
	_, _ = rand.Read(salt) // It never fails.
	return cost{memoryKiB, passes}.hash(password, salt)
}

// MatchesUser reports whether hash is a UserHash of password. An empty or
// malformed hash takes as long to refuse as a wrong password, so the time does
// not tell which users exist.
func MatchesUser(password, hash string) bool {
	c, salt, ok := parse(hash)
	if !ok {
		UserHash(password)
		return false
	}
	return equal(c.hash(password, salt), hash)
}

func (c cost) hash(password string, salt []byte) string {
	key := argon2.IDKey([]byte(password), salt, c.passes, c.memoryKiB, 1, keyLength)
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(costFormat, c.memoryKiB, c.passes) + encode(salt) + "$" + encode(key)
}

func parse(hash string) (c cost, salt []byte, ok bool) {
	var rest string
	if _, err := fmt.Sscanf(hash, costFormat+"%s", &c.memoryKiB, &c.passes, &rest); err != nil || c.passes == 0 {
		return cost{}, nil, false
	}
	encodedSalt, _, _ := strings.Cut(rest, "$")
	salt, err := base64.RawStdEncoding.DecodeString(encodedSalt)
	return c, salt, err == nil
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
