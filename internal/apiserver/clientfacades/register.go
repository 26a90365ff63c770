// Package clientfacades holds the methods that users call, under the names,
// versions and shapes of Juju 3.6.
//
// They translate between the wire and package state, which owns the rules. The
// items of a bulk call succeed or fail one by one. A field that asks for
// something that Grigri lacks is refused, never ignored.
package clientfacades

import (
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
)

// Register adds the client facades.
func Register(r *facade.Registry) {
	const (
		anywhere = facade.OnController | facade.OnModel
		user     = facade.User
		read     = facade.ModelReader
		write    = facade.ModelWriter
		super    = facade.Superuser
	)

	f := r.Facade("Pinger", anywhere, 1)
	facade.Action(f, "Ping", user|facade.Agent, ping)

	f = r.Facade("Client", facade.OnModel, 6, 7, 8)
	facade.Method(f, "FullStatus", read, fullStatus)
	facade.Method(f, "StatusHistory", read, statusHistories)
	facade.Query(f, "WatchAll", read, watchAll)
	registerWatchers(r)

	f = r.Facade("ModelConfig", anywhere, 3)
	facade.Query(f, "ModelGet", read|super, modelGet)
	facade.Action(f, "ModelSet", write|super, modelSet)
	facade.Action(f, "ModelUnset", write|super, modelUnset)
	facade.Query(f, "GetModelConstraints", read|super, modelConstraints)
	facade.Action(f, "SetModelConstraints", write|super, setModelConstraints)

	f = r.Facade("Application", facade.OnModel, 19, 20)
	facade.Method(f, "Deploy", write, deploy)
	facade.Method(f, "DeployFromRepository", write, deployFromRepository)
	facade.Method(f, "DestroyApplication", write, destroyApplications)
	facade.Method(f, "Get", read, getApplication)
	facade.Method(f, "SetConfigs", write, setConfigs)
	facade.Method(f, "UnsetApplicationsConfig", write, unsetConfigs)
	registerRefresh(r, f)
	facade.Method(f, "AddUnits", write, addUnits)
	facade.Method(f, "DestroyUnit", write, destroyUnits)
	facade.Method(f, "ResolveUnitErrors", write, resolveUnits)
	facade.Method(f, "UnitsInfo", read, unitsInfo)
	facade.Method(f, "ApplicationsInfo", read, applicationsInfo)
	facade.Method(f, "AddRelation", write, addRelation)
	facade.Action(f, "DestroyRelation", write, destroyRelation)
	facade.Action(f, "Expose", write, expose)
	facade.Action(f, "Unexpose", write, unexpose)
	facade.Method(f, "MergeBindings", write, mergeBindings)
	facade.Method(f, "GetConstraints", read, getConstraints)
	facade.Action(f, "SetConstraints", write, setConstraints)

	registerSpaces(r)
	registerHighAvailability(r)
	registerMigration(r)
	registerRestore(r)

	registerHosts(r)
	registerPayloads(r)
	registerMetrics(r)
	registerWhy(r)
	registerControl(r)
	registerMinUnits(r)
	registerImages(r)
	registerAgentCredentials(r)
	registerSecrets(r)
	registerStorage(r)
	registerAction(r)
	registerBundles(r)
	registerCharmhub(r)

	f = r.Facade("Charms", facade.OnModel, 6, 7)
	facade.Method(f, "CharmInfo", read, charmInfo)
	facade.Method(f, "List", read, listCharms)
	facade.Method(f, "ResolveCharms", write, resolveCharms)
	facade.Method(f, "AddCharm", write, addCharm)
	facade.Method(f, "GetDownloadInfos", write, downloadInfos)

	registerResources(r)

	f = r.Facade("MachineManager", facade.OnModel, 10)
	facade.Method(f, "AddMachines", write, addMachines)
	facade.Method(f, "DestroyMachineWithParams", write, destroyMachines)
	facade.Method(f, "ProvisioningScript", write, provisioningScript)
	facade.Method(f, "RetryProvisioning", write, retryProvisioning)

	f = r.Facade("UserData", facade.OnModel, 1)
	facade.Method(f, "Reserve", write, reserveMachine)

	f = r.Facade("Addresses", facade.OnModel, 1)
	facade.Action(f, "Set", write, setMachineAddresses)

	// On a controller connection the arguments name the models, so the methods
	// that any user may call check access to each.
	f = r.Facade("ModelManager", facade.OnController, 9, 10)
	facade.Method(f, "CreateModel", super, createModel)
	facade.Method(f, "ModelInfo", user, modelInfos)
	facade.Method(f, "ListModels", user, listModels)
	facade.Method(f, "ListModelSummaries", user, listModelSummaries)
	facade.Method(f, "DestroyModels", user, destroyModels)
	facade.Method(f, "ModifyModelAccess", user, modifyModelAccess)
	facade.Method(f, "ModelStatus", user, modelStatuses)
	facade.Method(f, "ChangeModelCredential", user, changeModelCredentials)
	facade.Method(f, "ModelDefaultsForClouds", super, modelDefaults)
	facade.Method(f, "SetModelDefaults", super, setModelDefaults)
	facade.Method(f, "UnsetModelDefaults", super, unsetModelDefaults)

	f = r.Facade("Controller", facade.OnController, 11, 12)
	facade.Query(f, "AllModels", super, allModels)
	facade.Query(f, "WatchAllModels", user, watchAllModels)
	facade.Query(f, "ControllerConfig", user, controllerConfig)
	facade.Action(f, "ConfigSet", super, setControllerConfig)
	facade.Method(f, "ModelStatus", user, modelStatuses)
	facade.Method(f, "ControllerAPIInfoForModels", user, apiInfoForModels)
	facade.Action(f, "DestroyController", super, destroyController)
	facade.Method(f, "ModifyControllerAccess", super, modifyControllerAccess)
	facade.Method(f, "GetControllerAccess", user, getControllerAccess)

	registerUsers(r)
	registerUpgrades(r)

	registerCloud(r)
}
