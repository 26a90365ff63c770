// Package registration is how a new user, who knows neither the controller's CA
// nor a password, comes by both.
//
// The user's Token holds a random key that the controller has too. The key is
// never sent: the password goes out sealed with it, and the CA comes back sealed
// with it. So whoever answers in the controller's place learns nothing, and
// cannot make the client trust them.
package registration

import (
	"crypto/rand"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/crypto/nacl/secretbox"

	"github.com/grigri-dev/grigri/names"
)

const (
	keySize   = 32
	nonceSize = 24

	// Lifetime is how long an unused key is good for.
	Lifetime = 7 * 24 * time.Hour
)

// ErrRefused does not tell a stranger which users exist.
var ErrRefused = errors.NewUnauthorized(nil, "the registration string has been used, has expired or has been replaced\n"+
	"A superuser can make another with \"grigri change-user-password USER --reset\".")

// NewKey returns a random key.
func NewKey() []byte { return random(keySize) }

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data) // It never fails.
	return data
}

// Token is what a user needs to register. Its fields are in the order of Juju's encoding.
type Token struct {
	User           string
	Addresses      []string
	Key            []byte
	ControllerName string
}

// Encode returns the registration string.
func (t Token) Encode() (string, error) {
	data, err := asn1.Marshal(t)
	if err != nil {
		return "", errors.Annotate(err, "cannot make the registration string")
	}
	// Whole groups need no "=", at which a double click would stop.
	for len(data)%3 != 0 {
		data = append(data, 0)
	}
	return base64.URLEncoding.EncodeToString(data), nil
}

// ParseToken reads a registration string, even one that a mail program has wrapped.
func ParseToken(text string) (Token, error) {
	var token Token
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(text), ""), "="))
	if err == nil {
		_, err = asn1.Unmarshal(data, &token)
	}
	if err != nil || !names.IsValidUserName(token.User) || len(token.Addresses) == 0 || len(token.Key) != keySize {
		return Token{}, errors.NewNotValid(nil, "cannot read the registration string: it is incomplete or damaged\nCopy all of what add-user printed.")
	}
	return token, nil
}

// Sealed is the body of a request to /register, holding a Choice, and of its reply, holding a Welcome.
type Sealed struct {
	// User is a tag, and is only in the request.
	User       string `json:"user,omitempty"`
	Nonce      []byte `json:"nonce"`
	Ciphertext []byte `json:"cipher-text"`
}

// Choice is what the user tells the controller.
type Choice struct {
	Password string `json:"password"`
}

// Welcome is what the controller tells the user.
type Welcome struct {
	CACert         string `json:"ca-cert"`
	ControllerUUID string `json:"controller-uuid"`
}

// Seal encrypts and authenticates a message, under a key from NewKey or ParseToken.
func Seal[T Choice | Welcome](key []byte, message T) Sealed {
	plain, _ := json.Marshal(message) // Strings always encode.
	nonce := random(nonceSize)
	return Sealed{Nonce: nonce, Ciphertext: secretbox.Seal(nil, plain, (*[nonceSize]byte)(nonce), (*[keySize]byte)(key))}
}

// Open returns the message, if it was sealed with the key.
func Open[T Choice | Welcome](key []byte, sealed Sealed) (message T, ok bool) {
	if len(key) != keySize || len(sealed.Nonce) != nonceSize {
		return message, false
	}
	plain, ok := secretbox.Open(nil, sealed.Ciphertext, (*[nonceSize]byte)(sealed.Nonce), (*[keySize]byte)(key))
	ok = ok && json.Unmarshal(plain, &message) == nil
	return message, ok
}
