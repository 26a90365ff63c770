package charm

import (
	"slices"
	"strings"
)

// anyArchitecture is how charmcraft marks a charm with no compiled code.
const anyArchitecture = "all"

// platforms returns the manifest's, or those that an older charm's series imply.
func (c *Charm) platforms() []Platform {
	if len(c.Manifest.Bases) > 0 {
		return c.Manifest.Bases
	}
	var platforms []Platform
	for _, base := range c.Bases() {
		platforms = append(platforms, Platform{Base: base})
	}
	return platforms
}

func (p Platform) takesAnyArchitecture() bool {
	return len(p.Architectures) == 0 || slices.Contains(p.Architectures, anyArchitecture)
}

// RunsOn reports whether the charm was built for a base and an architecture,
// either of which is empty if any will do. A charm that names none runs anywhere.
func (c *Charm) RunsOn(base, arch string) bool {
	platforms := c.platforms()
	return len(platforms) == 0 || slices.ContainsFunc(platforms, func(p Platform) bool {
		return (base == "" || base == p.String()) && (arch == "" || p.takesAnyArchitecture() || slices.Contains(p.Architectures, arch))
	})
}

// DescribePlatforms is such as "ubuntu@22.04 on amd64 or arm64, ubuntu@24.04".
func (c *Charm) DescribePlatforms() string {
	var described []string
	for _, p := range c.platforms() {
		text := p.String()
		if !p.takesAnyArchitecture() {
			text += " on " + strings.Join(p.Architectures, " or ")
		}
		described = append(described, text)
	}
	return strings.Join(described, ", ")
}
