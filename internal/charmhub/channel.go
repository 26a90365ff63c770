package charmhub

import (
	"regexp"
	"slices"
	"strings"

	"github.com/juju/errors"
)

// Channel is TRACK/RISK/BRANCH. An empty track is the charm's default one.
type Channel struct{ Track, Risk, Branch string }

func risks() []string { return []string{"stable", "candidate", "beta", "edge"} }

var channelPattern = regexp.MustCompile(`^[\w.+-]{1,100}(/[\w.+-]{1,100}){0,2}$`)

// ParseChannel reads forms such as "edge", "14" and "14/edge/fix". Nothing is "stable".
func ParseChannel(text string) (Channel, error) {
	c := Channel{Risk: "stable"}
	if text == "" {
		return c, nil
	}
	parts := strings.Split(text, "/")
	if !slices.Contains(risks(), parts[0]) {
		c.Track, parts = parts[0], parts[1:]
	}
	if len(parts) > 0 {
		c.Risk, c.Branch = parts[0], strings.Join(parts[1:], "/")
	}
	if !channelPattern.MatchString(text) || !slices.Contains(risks(), c.Risk) || len(parts) > 2 {
		return Channel{}, errors.NewNotValid(nil, "\""+text+"\" is not a channel: want TRACK/RISK, where the risk is stable, candidate, beta or edge")
	}
	return c, nil
}

func (c Channel) String() string { return strings.Trim(c.Track+"/"+c.Risk+"/"+c.Branch, "/") }

// Means reports whether c, which may lack a track, can be the full channel.
func (c Channel) Means(full Channel) bool {
	return c == full || c == Channel{Risk: full.Risk, Branch: full.Branch}
}

func (c Channel) riskiness() int { return slices.Index(risks(), c.Risk) }

// follows reports whether c may give what a listed channel has. One that is closed follows a safer one of its track.
func (c Channel) follows(listed Channel) bool {
	return (listed.riskiness() <= c.riskiness() || c.Branch != "") && (c.Track == "" || c.Track == listed.Track)
}
