package clouddef

import (
	"strings"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/yamlin"
	"github.com/grigri-dev/grigri/names"
)

// The keys of a cloud's entry in credentials.yaml that are not credentials.
const (
	DefaultCredentialKey = "default-credential"
	DefaultRegionKey     = "default-region"
)

// Section returns the entries, by cloud, under a file's "clouds" or "credentials".
// No error quotes a value, which may be a secret.
func Section(file yamlin.Node, name string) ([]yamlin.Entry, error) {
	for _, node := range []yamlin.Node{file, file.Get(name)} {
		if !node.IsMap() && !node.IsNull() {
			return nil, node.Errorf("want \"%s:\", and under it each cloud's name with a colon", name)
		}
	}
	return file.Get(name).Map()
}

// ParseCloud reads one entry under "clouds".
func ParseCloud(node yamlin.Node) (params.Cloud, error) {
	var r reader
	r.entries(node)
	definition := params.Cloud{
		Type:             strings.ToLower(r.text(node.Get("type"))),
		AuthTypes:        r.list(node.Get("auth-types")),
		Endpoint:         r.text(node.Get("endpoint")),
		IdentityEndpoint: r.text(node.Get("identity-endpoint")),
		StorageEndpoint:  r.text(node.Get("storage-endpoint")),
		CACertificates:   r.list(node.Get("ca-certificates")),
		Config:           r.settings(node.Get("config")),
		RegionConfig:     map[string]map[string]any{},
	}
	if skip := node.Get("skip-tls-verify"); !skip.IsNull() {
		definition.SkipTLSVerify = keep(&r, skip.Bool)
	}
	for _, region := range r.entries(node.Get("regions")) {
		r.entries(region.Value)
		definition.Regions = append(definition.Regions, params.CloudRegion{
			Name:             region.Key,
			Endpoint:         r.text(region.Value.Get("endpoint")),
			IdentityEndpoint: r.text(region.Value.Get("identity-endpoint")),
			StorageEndpoint:  r.text(region.Value.Get("storage-endpoint")),
		})
	}
	for _, region := range r.entries(node.Get("region-config")) {
		definition.RegionConfig[region.Key] = r.settings(region.Value)
	}
	return definition, r.err
}

// Credentials is a user's credentials for one cloud.
type Credentials struct {
	DefaultCredential, DefaultRegion string
	ByName                           map[string]params.CloudCredential
}

// ParseCredentials reads one entry under "credentials". No error quotes a value.
func ParseCredentials(node yamlin.Node) (Credentials, error) {
	var r reader
	parsed := Credentials{ByName: map[string]params.CloudCredential{}}
	if !node.IsMap() && !node.IsNull() {
		return parsed, node.Errorf("want credentials, each under its name")
	}
	for _, entry := range r.entries(node) {
		switch {
		case entry.Key == DefaultCredentialKey:
			parsed.DefaultCredential = r.text(entry.Value)
		case entry.Key == DefaultRegionKey:
			parsed.DefaultRegion = r.text(entry.Value)
		case !entry.Value.IsMap() || entry.Value.Get("auth-type").IsNull():
			return parsed, entry.Value.Errorf("want a credential's name, with its auth-type and attributes under it")
		default:
			attributes := keep(&r, entry.Value.TextMap)
			authType := strings.ToLower(strings.TrimSpace(attributes["auth-type"]))
			delete(attributes, "auth-type")
			parsed.ByName[entry.Key] = params.CloudCredential{AuthType: authType, Attributes: attributes}
		}
	}
	return parsed, r.err
}

// CredentialTag identifies a user's credential for a cloud.
func CredentialTag(cloudName, user, name string) (names.CloudCredentialTag, error) {
	id := cloudName + "/" + user + "/" + name
	if !names.IsValidCloudCredential(id) || len(name) > maxNameLength {
		return names.CloudCredentialTag{}, invalidf("%.100q is not a credential's name: use a letter, then up to 99 letters, digits and any of .@_+-", name)
	}
	return names.NewCloudCredentialTag(id), nil
}

// reader remembers the first error, so that a definition can be read as it is written.
type reader struct{ err error }

func keep[T any](r *reader, read func() (T, error)) T {
	value, err := read()
	if r.err == nil {
		r.err = err
	}
	return value
}

func (r *reader) entries(node yamlin.Node) []yamlin.Entry { return keep(r, node.Map) }

func (r *reader) text(node yamlin.Node) string { return strings.TrimSpace(keep(r, node.Text)) }

// list takes a lone value for a list of one.
func (r *reader) list(node yamlin.Node) []string {
	if !node.IsList() && !node.IsNull() {
		return []string{r.text(node)}
	}
	var texts []string
	for _, item := range keep(r, node.List) {
		texts = append(texts, r.text(item))
	}
	return texts
}

// settings keeps each scalar as typed, for its key's type to convert.
func (r *reader) settings(node yamlin.Node) map[string]any {
	values := map[string]any{}
	for _, entry := range r.entries(node) {
		if entry.Value.IsMap() || entry.Value.IsList() {
			values[entry.Key] = keep(r, entry.Value.Value)
		} else if !entry.Value.IsNull() {
			values[entry.Key] = keep(r, entry.Value.Text)
		}
	}
	return values
}
