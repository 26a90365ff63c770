package uniter

import (
	"maps"
	"strings"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/runner"
)

// environment returns a hook's variables. Of the agent's own, only PATH carries
// over. Charm libraries tell a variable that is empty from one that is absent.
func (u *Uniter) environment(h hook.Hook, snapshot agentapi.UnitSnapshot) map[string]string {
	conf := u.config.Agent.CurrentConfig()
	env := map[string]string{
		"CHARM_DIR":          u.paths.charm,
		"JUJU_CHARM_DIR":     u.paths.charm,
		"JUJU_UNIT_NAME":     u.unit,
		"JUJU_MACHINE_ID":    snapshot.MachineID,
		"JUJU_MODEL_NAME":    snapshot.ModelName,
		"JUJU_MODEL_UUID":    conf.Model.Id(),
		"JUJU_VERSION":       version.Current().String(),
		"JUJU_HOOK_NAME":     h.Name(),
		"JUJU_API_ADDRESSES": strings.Join(conf.APIAddresses, " "),

		"JUJU_PRINCIPAL_UNIT":    snapshot.Principal,
		"JUJU_AVAILABILITY_ZONE": snapshot.Zone,
		"CLOUD_API_VERSION":      "",
		"JUJU_SLA":               "",
		"JUJU_METER_STATUS":      "",
		"JUJU_METER_INFO":        "",
		"JUJU_CHARM_HTTP_PROXY":  "",
		"JUJU_CHARM_HTTPS_PROXY": "",
		"JUJU_CHARM_FTP_PROXY":   "",
		"JUJU_CHARM_NO_PROXY":    "",

		"PATH":                     u.paths.tools + ":" + runner.SystemPath(),
		"LANG":                     "C.UTF-8",
		"TERM":                     "tmux-256color",
		"DEBIAN_FRONTEND":          "noninteractive",
		"APT_LISTCHANGES_FRONTEND": "none",
	}
	proxies, _ := u.config.Proxies.Get()
	maps.Copy(env, proxies)
	maps.Copy(env, secretEnvironment(h))
	if h.IsRelation() {
		env["JUJU_RELATION"] = h.Relation.Endpoint
		env["JUJU_RELATION_ID"] = h.Relation.String()
		env["JUJU_REMOTE_APP"] = h.Relation.RemoteApplication
		env["JUJU_REMOTE_UNIT"] = h.RemoteUnit
	}
	if h.IsStorage() {
		env["JUJU_STORAGE_ID"], env["JUJU_STORAGE_KIND"], env["JUJU_STORAGE_LOCATION"] = h.Storage.ID, h.Storage.Kind, h.Storage.Location
	}
	if h.DepartingUnit != "" {
		env["JUJU_DEPARTING_UNIT"] = h.DepartingUnit
	}
	return env
}
