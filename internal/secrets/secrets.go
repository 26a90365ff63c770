// Package secrets has what the controller, the hook tools and the CLI must agree
// on about a secret: its URI, its rotation policy and the form of its content.
//
// No error from this package repeats its input, which may be the secret itself.
package secrets

import (
	"crypto/rand"
	"encoding/base32"
	"regexp"
	"strings"
	"time"

	"github.com/juju/errors"
)

// URI identifies a secret.
type URI struct {
	// Model is a UUID, or empty for the model at hand.
	Model string
	ID    string
}

var uriPattern = regexp.MustCompile(`^(?:secret:(?://([0-9a-f-]{36})/)?)?([0-9a-v]{20})$`)

// NewID returns an id with the form of an xid, which clients expect. It is
// wholly random, so that one secret's id tells nothing of another's.
func NewID() string {
	var id [12]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return strings.ToLower(base32.HexEncoding.WithPadding(base32.NoPadding).EncodeToString(id[:]))
}

// ParseURI reads secret://MODEL/ID, secret:ID or ID.
func ParseURI(text string) (URI, error) {
	parts := uriPattern.FindStringSubmatch(text)
	if parts == nil {
		return URI{}, invalid(`secret URI not valid: want "secret:" and an id of 20 characters`)
	}
	return URI{Model: parts[1], ID: parts[2]}, nil
}

func (u URI) String() string {
	if u.Model == "" {
		return "secret:" + u.ID
	}
	return "secret://" + u.Model + "/" + u.ID
}

// In returns the secret's id, unless the URI names another model.
func (u URI) In(modelUUID string) (string, error) {
	if u.Model != "" && u.Model != modelUUID {
		return "", errors.NotFoundf("secret %q", u)
	}
	return u.ID, nil
}

// Policy says how often a secret's owner is asked for a new revision.
type Policy string

// Next returns when a rotation is due after one at the given time, or zero for never.
func (p Policy) Next(last time.Time) time.Time {
	switch p {
	case "hourly":
		return last.Add(time.Hour)
	case "daily":
		return last.AddDate(0, 0, 1)
	case "weekly":
		return last.AddDate(0, 0, 7)
	case "monthly":
		return last.AddDate(0, 1, 0)
	case "quarterly":
		return last.AddDate(0, 3, 0)
	case "yearly":
		return last.AddDate(1, 0, 0)
	}
	return time.Time{}
}

// Validate refuses a policy that Juju does not have.
func (p Policy) Validate() error {
	if p != "never" && p.Next(time.Time{}).IsZero() {
		return invalid("rotate policy not valid: want never, hourly, daily, weekly, monthly, quarterly or yearly")
	}
	return nil
}

const (
	maxLabel       = 1 << 10
	maxDescription = 4 << 10
)

// Update is a change to a secret. What it leaves out is kept.
type Update struct {
	Label       *string `json:"label,omitempty"`
	Description *string `json:"description,omitempty"`
	Policy      Policy  `json:"policy,omitempty"`
	// Expires applies to the latest revision, which may be the one that Content makes.
	Expires time.Time `json:"expires,omitzero"`
	// Content replaces the whole of the old.
	Content Content `json:"content,omitempty"`
}

// Validate checks the parts that are set.
func (u Update) Validate() error {
	switch {
	case u.Label != nil && len(*u.Label) > maxLabel:
		return invalid("a secret's label may have at most %d bytes", maxLabel)
	case u.Description != nil && len(*u.Description) > maxDescription:
		return invalid("a secret's description may have at most %d bytes", maxDescription)
	case u.Policy != "" && u.Policy.Validate() != nil:
		return u.Policy.Validate()
	}
	return u.Content.validate()
}

func invalid(format string, args ...any) error {
	return errors.WithType(errors.Errorf(format, args...), errors.NotValid)
}
