package apiserver_test

import (
	"slices"
	"strings"

	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/apiserver/facade"
)

const (
	controllerOnly = facade.OnController
	modelOnly      = facade.OnModel
	both           = facade.OnController | facade.OnModel
)

// contract is what Juju 3.6's clients call. Between them they need every version listed.
var contract = []struct {
	facade   string
	versions []int
	scope    facade.Scope
	methods  string
}{
	{"Pinger", []int{1}, both, "Ping"},
	{"Client", []int{6, 7, 8}, modelOnly, "WatchAll FullStatus StatusHistory"},
	{"AllWatcher", []int{3}, modelOnly, "Next Stop"},
	{"AllModelWatcher", []int{4}, controllerOnly, "Next Stop"},
	{"ModelConfig", []int{3}, both, "ModelGet ModelSet ModelUnset GetModelConstraints SetModelConstraints"},
	{"ModelManager", []int{9, 10}, controllerOnly, "ModelInfo ListModelSummaries ListModels CreateModel DestroyModels ModelStatus ModifyModelAccess"},
	{"Controller", []int{11, 12}, controllerOnly, "ControllerAPIInfoForModels AllModels ControllerConfig ModifyControllerAccess GetControllerAccess WatchAllModels"},
	{"Cloud", []int{7}, controllerOnly, "Clouds Cloud UpdateCredentialsCheckModels AddCloud RemoveClouds"},
	{"UserManager", []int{3}, controllerOnly, "AddUser UserInfo RemoveUser SetPassword ResetPassword EnableUser DisableUser ModelUserInfo"},
	{"Application", []int{19, 20}, modelOnly, `Deploy DeployFromRepository DestroyApplication SetCharm GetCharmURLOrigin
		Get SetConfigs UnsetApplicationsConfig SetConstraints AddUnits DestroyUnit UnitsInfo ResolveUnitErrors
		AddRelation DestroyRelation Expose Unexpose`},
	{"Charms", []int{6, 7}, modelOnly, "CharmInfo List ResolveCharms AddCharm GetDownloadInfos"},
	{"Bundle", []int{6}, both, "GetChangesMapArgs ExportBundle"},
	{"MachineManager", []int{10}, modelOnly, "AddMachines DestroyMachineWithParams ProvisioningScript"},
	{"Action", []int{7}, modelOnly, "EnqueueOperation Actions ApplicationsCharmsActions Run RunOnAllMachines Operations ListOperations Cancel"},
	{"Secrets", []int{1, 2}, modelOnly, "CreateSecrets UpdateSecrets ListSecrets RemoveSecrets GrantSecret RevokeSecret"},
	{"Storage", []int{6}, modelOnly, `AddToUnit Attach DetachStorage Remove StorageDetails ListStorageDetails ListFilesystems ListVolumes
		CreatePool ListPools UpdatePool RemovePool`},
	{"Resources", []int{3}, modelOnly, "AddPendingResources ListResources"},
	{"KeyManager", []int{1}, modelOnly, "AddKeys ListKeys DeleteKeys"},
	{"Annotations", []int{2}, modelOnly, "Get Set"},
	{"SSHClient", []int{4}, modelOnly, "PublicAddress PrivateAddress AllAddresses PublicKeys Proxy"},
	{"Spaces", []int{6}, modelOnly, "ListSpaces CreateSpaces"},
}

type contractSuite struct{}

var _ = gc.Suite(contractSuite{})

func (contractSuite) TestEveryMethodThatJujusClientsCallIsServed(c *gc.C) {
	served := map[string]facade.MethodInfo{}
	for _, method := range allMethods() {
		served[method.Facade+"."+method.Name] = method
	}
	for _, row := range contract {
		for name := range strings.FieldsSeq(row.methods) {
			method := served[row.facade+"."+name]
			for _, version := range row.versions {
				if !slices.Contains(method.Versions, version) || method.Scope&row.scope != row.scope {
					c.Errorf("%s.%s is not served at version %d on every kind of connection that needs it", row.facade, name, version)
				}
			}
		}
	}
}
