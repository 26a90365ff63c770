package charm

import (
	"regexp"
	"strconv"
	"strings"
)

// The schemas of charm URLs.
const (
	SchemaLocal    = "local"
	SchemaCharmhub = "ch"
)

// URL names one revision of a charm: local:web-0, local:jammy/web-0 or ch:amd64/jammy/web-7.
type URL struct {
	Schema       string
	Architecture string
	Series       string
	Name         string
	// Revision is -1 if the URL has none.
	Revision int
}

var urlPattern = regexp.MustCompile(`^(local|ch):(?:([a-z0-9]+)/)?(?:([a-z0-9]+)/)?([a-z0-9-]+?)(?:-(\d{1,9}))?$`)

// ParseURL reads the form that String writes.
func ParseURL(text string) (URL, error) {
	match := urlPattern.FindStringSubmatch(text)
	if match == nil || !namePattern.MatchString(match[4]) || match[1] == SchemaLocal && match[3] != "" {
		return URL{}, invalidf("%q is not a charm URL: want a form like local:web-0", text)
	}
	u := URL{Schema: match[1], Architecture: match[2], Series: match[3], Name: match[4], Revision: -1}
	if u.Schema == SchemaLocal {
		u.Architecture, u.Series = "", match[2]
	}
	if revision, err := strconv.Atoi(match[5]); err == nil {
		u.Revision = revision
	}
	return u, nil
}

// IsPath reports whether a user means a charm on disk. Anything else is a name on Charmhub.
func IsPath(text string) bool {
	return strings.HasPrefix(text, ".") || strings.HasSuffix(text, ".charm") || strings.Contains(text, "/") && !strings.HasPrefix(text, "ch:")
}

func (u URL) String() string {
	var b strings.Builder
	b.WriteString(u.Schema + ":")
	for _, part := range []string{u.Architecture, u.Series} {
		if part != "" {
			b.WriteString(part + "/")
		}
	}
	b.WriteString(u.Name)
	if u.Revision >= 0 {
		b.WriteString("-" + strconv.Itoa(u.Revision))
	}
	return b.String()
}
