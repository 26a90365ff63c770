package apiserver

import (
	"slices"
	"strings"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/version"
)

// libjujuFacades are all that python-libjuju can call.
const libjujuFacades = `Action AllModelWatcher AllWatcher Annotations Application ApplicationOffers Backups Block Bundle
	Charms Client Cloud Controller CredentialManager FirewallRules HighAvailability ImageMetadataManager KeyManager
	MachineManager MetricsDebug ModelConfig ModelGeneration ModelManager ModelUpgrader Payloads Pinger Resources
	SSHClient SecretBackends Secrets Spaces Storage Subnets UserManager`

// listedFor keeps Grigri's own facades from python-libjuju, which would log a
// warning for each at every login. They can be called all the same.
func listedFor(clientVersion string, offered []params.FacadeVersions) []params.FacadeVersions {
	if !isLibjuju(clientVersion) {
		return offered
	}
	known := strings.Fields(libjujuFacades)
	return slices.DeleteFunc(offered, func(f params.FacadeVersions) bool { return !slices.Contains(known, f.Name) })
}

// isLibjuju goes by the version's four numbers, which Grigri's alone shares, with a Juju level of its own.
func isLibjuju(clientVersion string) bool {
	theirs, err := version.Parse(clientVersion)
	ours := version.Current()
	theirs.Build = ours.Build
	return err == nil && strings.Count(clientVersion, ".") == 3 && theirs.Compare(ours) < 0
}
