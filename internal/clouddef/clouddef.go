// Package clouddef reads and checks the definitions of clouds and credentials,
// in the form of Juju's clouds.yaml and credentials.yaml.
//
// A cloud of any type may be defined, since other tools share those files.
// Resolve is where one that Grigri cannot drive is refused.
package clouddef

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/names"
)

const (
	// LXD is the type of a cloud of LXD instances.
	LXD = "lxd"
	// NoAuth is the auth-type of a cloud that takes no credential.
	NoAuth = "empty"

	maxNameLength = 100
)

// BuiltIn returns the clouds that every client has, by name.
func BuiltIn() map[string]params.Cloud {
	onThisHost := func(cloudType string) params.Cloud {
		return params.Cloud{Type: cloudType, AuthTypes: []string{NoAuth}, Regions: []params.CloudRegion{{Name: "localhost"}}}
	}
	return map[string]params.Cloud{"local": onThisHost("local"), "localhost": onThisHost(LXD), LXD: onThisHost(LXD)}
}

func invalidf(format string, args ...any) error {
	return errors.NewNotValid(nil, fmt.Sprintf(format, args...))
}

// CheckName reports whether a cloud may have the name.
func CheckName(name string) error {
	if !names.IsValidCloud(name) || len(name) > maxNameLength {
		return invalidf("%.100q is not a cloud's name: use up to %d letters, digits, dots, hyphens and underscores", name, maxNameLength)
	}
	return nil
}

// Check reports whether a definition is whole.
func Check(definition params.Cloud) error {
	if definition.Type == "" {
		return invalidf("it has no type, such as %s or %s", cloud.Manual, LXD)
	}
	seen := map[string]bool{}
	for _, region := range definition.Regions {
		if region.Name == "" || seen[region.Name] {
			return invalidf("each region needs a name of its own, and one is called %q", region.Name)
		}
		seen[region.Name] = true
	}
	for _, region := range slices.Sorted(maps.Keys(definition.RegionConfig)) {
		if !seen[region] {
			return invalidf("region-config names %q, which is not among its regions", region)
		}
		if _, err := config.New(definition.RegionConfig[region]); err != nil {
			return err
		}
	}
	_, err := config.New(definition.Config)
	return err
}

// Region returns the named region of a cloud, or with no name its default one, which may be nameless.
func Region(name string, definition params.Cloud, region string) (params.CloudRegion, error) {
	var known []string
	for _, candidate := range definition.Regions {
		if region == "" || candidate.Name == region {
			return candidate, nil
		}
		known = append(known, candidate.Name)
	}
	if region == "" {
		return params.CloudRegion{}, nil
	}
	return params.CloudRegion{}, errors.NewNotFound(nil, fmt.Sprintf("cloud %q has no region %q\nIts regions: %s.", name, region, cmp.Or(strings.Join(known, ", "), "none")))
}

// Resolve says how to reach a region of a cloud, or why Grigri cannot. The
// Endpoint of an LXD is the path of its socket, or empty for the usual one.
func Resolve(name string, definition params.Cloud, region string) (cloud.Cloud, error) {
	if definition.Type != cloud.Manual && definition.Type != LXD {
		return cloud.Cloud{}, errors.NewNotSupported(nil, fmt.Sprintf(
			"Grigri cannot drive cloud %q, which is of type %q\nStart its machines with its own tools, and enrol them in a cloud of type %s.", name, definition.Type, cloud.Manual))
	}
	found, err := Region(name, definition, region)
	if err != nil {
		return cloud.Cloud{}, err
	}
	resolved := cloud.Cloud{Name: name, Type: definition.Type, Region: found.Name, Endpoint: cmp.Or(found.Endpoint, definition.Endpoint)}
	if resolved.Type == LXD && resolved.Endpoint != "" {
		socket := strings.TrimPrefix(strings.TrimPrefix(resolved.Endpoint, "unix://"), "unix:")
		if socket != "" && !strings.HasPrefix(socket, "/") {
			return cloud.Cloud{}, errors.NewNotSupported(nil, fmt.Sprintf(
				"Grigri cannot drive cloud %q: the LXD at %q is remote\nBootstrap on that LXD's own host, with no endpoint or with the path of its socket.", name, resolved.Endpoint))
		}
		resolved.Endpoint = socket
	}
	return resolved, nil
}

// CheckCredential reports whether a credential suits a cloud. A cloud that lists no auth-types takes any.
func CheckCredential(credential params.CloudCredential, definition params.Cloud) error {
	accepted := definition.AuthTypes
	same := func(authType string) bool { return strings.EqualFold(authType, credential.AuthType) }
	switch {
	case credential.AuthType == "":
		return invalidf("it has no auth-type")
	case len(accepted) > 0 && !slices.Contains(accepted, NoAuth) && !slices.ContainsFunc(accepted, same):
		return invalidf("its auth-type is %q, and the cloud takes %s", credential.AuthType, strings.Join(accepted, ", "))
	}
	return nil
}

// identifying lists the attributes that say who logs in, and prove nothing.
var identifying = []string{
	"access-key", "application-id", "client-email", "client-id", "domain-name", "project-domain-name", "project-id",
	"subscription-id", "tenant-id", "tenant-name", "user", "user-domain-name", "username", "version",
}

// Redact returns a credential without its secrets. An attribute that is not known to be harmless is one.
func Redact(credential params.CloudCredential) params.CloudCredential {
	credential.Attributes = maps.Clone(credential.Attributes)
	maps.DeleteFunc(credential.Attributes, func(key, _ string) bool { return !slices.Contains(identifying, key) })
	return credential
}
