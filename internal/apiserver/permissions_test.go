package apiserver_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver"
	"github.com/grigri-dev/grigri/internal/apiserver/agentfacades"
	"github.com/grigri-dev/grigri/internal/apiserver/clientfacades"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
)

// The callers, on a connection to the hosted model or, after @, to the controller.
// The stranger is another model's admin. Whatever admits the unit also admits an
// unrelated one, since each acts only for itself.
const (
	modelAdmins = "model-admin superuser"
	writers     = "writer " + modelAdmins
	readers     = "reader " + writers
	agents      = "machine unit controller"
	superusers  = "@superuser"
	users       = "@reader @writer @model-admin @stranger @superuser"
)

const provisioning = "WatchTasks,Prepare,Confirm,SetInstance,SetInstanceStatus,EnsureDead,MarkForRemoval,WatchInstances,RecordSightings,Profile,SetProfiled"

// permitted says who may call each method. Everybody else must be refused.
var permitted = map[string]string{
	"Pinger.Ping":       readers + " " + users + " " + agents + " @controller",
	"Client.FullStatus": readers,

	"ModelConfig.ModelGet,GetModelConstraints": readers + " " + superusers,
	"ModelConfig.ModelSet,ModelUnset":          writers + " " + superusers,

	"Application.Get": readers,
	"Application.Deploy,DestroyApplication,SetConfigs,UnsetApplicationsConfig":       writers,
	"Application.AddUnits,DestroyUnit,ResolveUnitErrors,AddRelation,DestroyRelation": writers,
	"Charms.CharmInfo,List":                               readers,
	"MachineManager.AddMachines,DestroyMachineWithParams": writers,

	"ModelManager.CreateModel": superusers,
	"ModelManager.ModelInfo,ListModels,ListModelSummaries,DestroyModels": users,
	"Controller.AllModels,DestroyController":                             superusers,
	"Controller.ControllerConfig,ControllerAPIInfoForModels":             users,
	"Cloud.Clouds,Cloud": users,

	"Client.WatchAll":           readers,
	"AllWatcher.Next,Stop":      readers,
	"Controller.WatchAllModels": users,
	"AllModelWatcher.Next,Stop": users,
	"UserManager.AddUser,RemoveUser,DisableUser,EnableUser,ResetPassword": superusers,
	"UserManager.SetPassword,UserInfo,ModelUserInfo":                      users,
	"ModelManager.ModifyModelAccess":                                      users,
	"Controller.GetControllerAccess":                                      users,
	"Controller.ModifyControllerAccess":                                   superusers,
	"AuditLog.Read":                                                       superusers,

	"Cloud.AddCloud,UpdateCloud,RemoveClouds":                                            superusers,
	"Cloud.UpdateCredentialsCheckModels,RevokeCredentialsCheckModels,CredentialContents": users,
	"ModelManager.ModelStatus,ChangeModelCredential":                                     users,
	"ModelManager.ModelDefaultsForClouds,SetModelDefaults,UnsetModelDefaults":            superusers,
	"Controller.ModelStatus":                                                             users,
	"Controller.ConfigSet":                                                               superusers,

	"Addresses.Set":                     writers,
	"MachineManager.ProvisioningScript": writers,

	"MachineManager.RetryProvisioning": writers,
	"UserData.Reserve":                 writers,

	"Bundle.ExportBundle":                                      readers,
	"Bundle.GetChangesMapArgs":                                 readers + " " + users,
	"Application.DeployFromRepository":                         writers,
	"Charms.ResolveCharms,AddCharm,GetDownloadInfos":           writers,
	"Bundles.Model":                                            readers,
	"Bundles.Check":                                            writers,
	"Annotations.Get":                                          readers,
	"Annotations.Set":                                          writers,
	"Charmhub.Fetch,Add":                                       writers,
	"CharmRevisionUpdater.Watch,Record":                        "controller",
	"ModelConfig.SetModelConstraints":                          writers + " " + superusers,
	"Application.GetConstraints":                               readers,
	"Application.SetConstraints,Expose,Unexpose,MergeBindings": writers,
	"Spaces.ListSpaces":                                        readers,
	"Spaces.CreateSpaces,RemoveSpace":                          modelAdmins,
	"Uniter.Ports,NetworkInfo":                                 "unit",
	"HostFirewall.Watch,SetProblem":                            "machine",
	"Firewaller.Watch,SetRules":                                "controller",
	"SpaceImporter.Import":                                     "controller",

	"KeyManager.ListKeys":           readers,
	"KeyManager.AddKeys,DeleteKeys": writers,
	"Disks.List":                    readers,

	"SSHClient.PublicAddress,PrivateAddress,AllAddresses,PublicKeys,Proxy": modelAdmins,

	"HostKeeper.WatchReboot,ClearReboot,WatchAuthorizedKeys,SetHostKeys,SetBlockDevices": "machine",

	"HostKeeper.WatchProxies": "machine unit",
	"Uniter.RequestReboot":    "unit",

	"Action.ApplicationsCharmsActions,Actions,Operations,ListOperations": readers,
	"Action.EnqueueOperation,Cancel":                                     writers,
	"Action.Run,RunOnAllMachines":                                        modelAdmins,
	"Tasks.Watch,Waiting,Begin,Finish":                                   "machine unit",
	"Tasks.Log,Commit":                                                   "unit",
	"ActionPruner.Watch,Prune":                                           "controller",

	"Application.UnitsInfo,ApplicationsInfo": readers,
	"Client.StatusHistory":                   readers,
	"HistoryPruner.Watch,Prune":              "controller",

	"Uniter.OwnSecrets,ReadSecret": "unit",
	"Secrets.ListSecrets":          readers,

	"Secrets.CreateSecrets,UpdateSecrets,RemoveSecrets,GrantSecret,RevokeSecret": writers,

	"Application.GetCharmURLOrigin": readers,
	"Application.SetCharm":          writers,
	"Refresh.Roll,Rollback":         writers,
	"Refresher.Watch,Advance":       "controller",
	"Resources.AddPendingResources": writers,
	"Resources.ListResources":       readers,
	"Uniter.NoteResource":           "unit",

	"Storage.StorageDetails,ListStorageDetails,ListFilesystems,ListVolumes,ListPools": readers,
	"Storage.AddToUnit,Attach,DetachStorage,Remove,CreatePool,UpdatePool,RemovePool":  writers,

	"MachineStorage.Watch,Report": "machine",
	"ModelStorage.Watch,Report":   "controller",
	"Uniter.ReleaseStorage":       "unit",

	"Engines.Report":              modelAdmins,
	"Engines.AwaitRequest,Answer": agents,

	"Deployer.SetFailing":           "machine",
	"Engines.SetFailing":            agents,
	"Upgrades.Start":                modelAdmins,
	"Upgrades.Progress":             readers,
	"Upgrades.Abort":                "superuser",
	"Upgrader.Watch,Report,Holding": "machine",
	"Upgrader.Unheld":               "controller",

	"Why.Explain":  readers,
	"Hooks.Cancel": writers,

	"Images.List":               readers,
	"ImageUpdater.Watch,Record": "controller",

	"MinUnits.Set":                         writers,
	"ApplicationScaler.Watch,Absent,Scale": "controller",

	"Leaders.Transfer":          writers,
	"Hooks.Pause,Resume":        writers,
	"AgentCredentials.Describe": readers,
	"AgentCredentials.Reissue":  modelAdmins,

	"Agent.SetPassword,SetVersion,WatchWantedVersion,WatchLoggingConfig,WatchAPIAddresses,Log": "machine unit",

	"Machiner.Watch,Started,SetStatus,EnsureDead":   "machine",
	"Deployer.WatchUnits,Survey,SetPassword,Remove": "machine",

	"MetricsDebug.GetMetrics":             readers,
	"MetricsDebug.SetMeterStatus":         writers,
	"MetricForwarder.Watch,Unsent,Forget": "controller",
	"Uniter.AddMetrics,WatchMeterStatus":  "unit",

	"Payloads.List": readers,
	"Uniter.RegisterPayload,SetPayloadStatus,UnregisterPayload": "unit",

	"Uniter.CharmState,GoalState,CloudSpec":                                                     "unit",
	"Uniter.Watch,WatchRetryStrategy,LeaderSettings,WorkloadStatus,ApplicationStatus,Databag":   "unit",
	"Uniter.Commit,Reconcile,EnterRelation,LeaveRelation,MergeLeaderSettings,Update,EnsureDead": "unit",
	"Leadership.Claim,WaitVacant,Release":                                                       "unit",

	"Restore.Confirm": superusers,
	"Strays.Dismiss":  writers,
	"Migration.Admit,Rehearse,Start,Progress,Abort": superusers,
	"Agent.WatchShared":                             "unit",
	"Migrator.Watch":                                agents,
	"Migrator.Report":                               "machine unit",
	"Migrator.Advance":                              "controller",

	"HighAvailability.EnableHA":               superusers,
	"Seat.Watch,ServingInfo":                  "machine",
	"Resumer.WatchJobs,Resume":                "controller",
	"Singular.Claim,WaitVacant,Release":       "controller",
	"Model.WatchLife,WatchEnviron,SetProblem": "controller",
	"UnitAssigner.Watch,Assign":               "controller",
	"Cleaner.Watch,Cleanup":                   "controller",
	"MachineUndertaker.Watch,Remove":          "controller",
	"Undertaker.Watch,MarkDead,Remove":        "controller",

	"Provisioner.WatchHarvest,Strays":                            "controller",
	"LXDProvisioner." + provisioning + ",SetSupport,ModelConfig": "machine",
	"KVMProvisioner." + provisioning + ",SetSupport,ModelConfig": "machine",

	"Provisioner." + provisioning: "controller",
}

const everyone = "anonymous stranger other-machine other-unit neighbour " + readers + " " + agents

// permittedRoutes says who gets past each route's check of credentials.
var permittedRoutes = map[string]string{
	"GET /health": everyone,
	// Its credential is the key that seals the body.
	"POST /register": everyone,
	// Their credential is a certificate of the peer CA.
	"POST /peer/": "",
	// Its credential is a ticket from Migration.Admit.
	"POST /migration/{step}": "",

	"GET /introspection/facts": "superuser",
	// So may a reader of the controller's model.
	"GET /introspection/metrics": "superuser",

	"PUT /model/{model}/tools/{version}": "superuser",

	"GET /backup":    "superuser",
	"GET /recovery":  "superuser",
	"POST /recovery": "superuser",

	"GET /api":               "stranger controller " + readers,
	"GET /model/{model}/api": readers + " " + agents,
	"GET /model/{model}/log": readers,

	"POST /model/{model}/charms":                                     writers,
	"PUT /{model}/charms/{object}":                                   writers,
	"PUT /model/{model}/applications/{application}/resources/{name}": writers,
	"GET /model/{model}/applications/{application}/resources/{name}": readers,
	"GET /model/{model}/blobs/{sha256}":                              readers + " " + agents,

	"POST /model/{model}/boot":           "machine",
	"GET /model/{model}/tools/{version}": "machine",
}

// expand returns the callers of a row, in order.
func expand(row string) []string {
	callers := strings.Fields(row)
	if slices.Contains(callers, "unit") {
		callers = append(callers, "unrelated-unit")
	}
	slices.Sort(callers)
	return callers
}

type permissionsSuite struct {
	serverSuite
	// callers may log in to the hosted model, and outsiders may not.
	callers, outsiders map[string]api.Info
}

var _ = gc.Suite(&permissionsSuite{})

func (s *permissionsSuite) SetUpTest(c *gc.C) {
	s.serverSuite.SetUpTest(c)
	const model = statetest.ModelUUID
	s.Deploy(c, charmtest.New("web", "requires: {db: sql}"), 1)
	s.Deploy(c, charmtest.New("lone"), 1)
	s.callers = map[string]api.Info{
		"reader":      s.Info(model, s.AddUser(c, "reader", model, state.ReadAccess)),
		"writer":      s.Info(model, s.AddUser(c, "writer", model, state.WriteAccess)),
		"model-admin": s.Info(model, s.AddUser(c, "owner", model, state.AdminAccess)),
		"superuser":   s.Info(model, admin),
		"machine":     s.Info(model, names.NewMachineTag("0")),
		"unit":        s.Info(model, names.NewUnitTag("web/0")),
		"controller":  s.ControllerAgentInfo(model),

		"unrelated-unit": s.Info(model, names.NewUnitTag("lone/0")),
	}

	// The other model's agents have the same tags as this one's.
	_, err := s.State.AddModel(s.ctx, state.ModelArgs{UUID: otherUUID, Name: "other", Owner: "admin"})
	c.Assert(err, jc.ErrorIsNil)
	other := s.State.Model(otherUUID)
	statetest.Deploy(c, other, charmtest.New("web"), 1)
	s.outsiders = map[string]api.Info{"stranger": s.Info(model, s.AddUser(c, "stranger", otherUUID, state.AdminAccess))}
	for _, name := range []string{"machine", "unit"} {
		info := s.callers[name]
		info.Password = "the-password-in-the-other-model"
		c.Assert(other.SetPassword(s.ctx, info.Tag, info.Password), jc.ErrorIsNil)
		s.outsiders["other-"+name] = info
	}

	// A workload machine in the controller's model is no controller.
	controllerModel := s.State.Model(statetest.ControllerModelUUID)
	neighbour := s.Info(model, names.NewMachineTag(statetest.AddMachine(c, controllerModel)))
	neighbour.Password = "the-password-in-the-controller-model"
	c.Assert(controllerModel.SetPassword(s.ctx, neighbour.Tag, neighbour.Password), jc.ErrorIsNil)
	s.outsiders["neighbour"] = neighbour
}

func allMethods() []facade.MethodInfo {
	registry := facade.NewRegistry()
	clientfacades.Register(registry)
	agentfacades.Register(registry)
	return registry.Methods()
}

func onController(info api.Info) api.Info {
	info.ModelTag = names.ModelTag{}
	return info
}

func (s *permissionsSuite) TestEveryMethodAdmitsExactlyItsCallers(c *gc.C) {
	want := map[string][]string{}
	for row, callers := range permitted {
		facadeName, methods, _ := strings.Cut(row, ".")
		for method := range strings.SplitSeq(methods, ",") {
			want[facadeName+"."+method] = expand(callers)
		}
	}
	conns := map[string]*api.Conn{}
	for name, info := range s.callers {
		conns[name] = s.Open(c, info)
	}
	for name := range strings.FieldsSeq(users + " @controller") {
		info, ok := s.callers[name[1:]]
		if !ok {
			info = s.outsiders[name[1:]]
		}
		conns[name] = s.Open(c, onController(info))
	}

	for _, method := range allMethods() {
		name := method.Facade + "." + method.Name
		for _, version := range method.Versions {
			var admitted []string
			for _, caller := range slices.Sorted(maps.Keys(conns)) {
				// No method takes a string, so an admitted call stops at its arguments.
				err := conns[caller].Call(s.ctx, method.Facade, version, method.Name, "probe", nil)
				switch params.ErrCode(err) {
				case params.CodeBadRequest:
					admitted = append(admitted, caller)
				case params.CodeUnauthorized:
					c.Check(err, gc.ErrorMatches, "permission denied")
				case params.CodeNotSupported:
				default:
					c.Errorf("%s by %s: %v", name, caller, err)
				}
			}
			c.Check(admitted, jc.DeepEquals, want[name], gc.Commentf("%s, version %d: is it in the table?", name, version))
		}
		// Each call sets a timer, and the clock panics once 10,000 have gone unnoticed.
		for len(s.clock.Alarms()) > 0 {
			<-s.clock.Alarms()
		}
		delete(want, name)
	}
	c.Check(want, gc.HasLen, 0, gc.Commentf("these are in the table but not registered"))
}

func (s *permissionsSuite) TestEveryMethodRefusesWhoeverIsNotLoggedIn(c *gc.C) {
	attempts := map[string]api.Info{"anonymous": {}}
	maps.Copy(attempts, s.outsiders)
	for caller, info := range attempts {
		ws := s.dial(c, modelPath+"/api", nil)
		if info.Tag != nil {
			c.Check(s.exchange(c, ws, loginFrame(info)).Code, gc.Equals, params.CodeUnauthorized, gc.Commentf("%s", caller))
		}
		for _, method := range allMethods() {
			frame := fmt.Sprintf(`{"request-id":2,"type":%q,"version":%d,"request":%q}`, method.Facade, method.Versions[0], method.Name)
			c.Check(s.exchange(c, ws, frame).Code, gc.Equals, params.CodeUnauthorized, gc.Commentf("%s: %s", caller, frame))
		}
	}
}

func (s *permissionsSuite) TestOnlyControllersAmongAgentsReachTheControllerRoute(c *gc.C) {
	for _, info := range []api.Info{s.callers["machine"], s.callers["unit"], s.outsiders["neighbour"]} {
		c.Check(s.login(c, onController(info)), gc.Equals, params.CodeUnauthorized)
	}
}

func (s *permissionsSuite) TestAnUnrelatedUnitIsKeptOutOfARelation(c *gc.C) {
	s.Deploy(c, charmtest.New("db", "provides: {server: sql}"), 1)
	relation, err := s.Model.AddRelation(s.ctx, "web", "db")
	c.Assert(err, jc.ErrorIsNil)
	for _, caller := range []string{"unit", "unrelated-unit"} {
		uniter, refused := agentapi.NewUniter(s.Open(c, s.callers[caller])), caller != "unit"
		entered, _ := uniter.EnterRelation(s.ctx, relation.ID)
		c.Check(entered, gc.Equals, !refused)
		for _, owner := range []string{"web/0", "db"} {
			_, err = uniter.Databag(s.ctx, relation.ID, owner)
			c.Check(err != nil, gc.Equals, refused, gc.Commentf("%s reading %s: %v", caller, owner, err))
		}
	}
}

func (s *permissionsSuite) TestEveryRouteAdmitsExactlyItsCallers(c *gc.C) {
	c.Assert(slices.Sorted(slices.Values(apiserver.Routes())), jc.DeepEquals, slices.Sorted(maps.Keys(permittedRoutes)),
		gc.Commentf("is every route in permittedRoutes?"))
	callers := map[string]api.Info{"anonymous": {}}
	maps.Copy(callers, s.callers)
	maps.Copy(callers, s.outsiders)
	for route, row := range permittedRoutes {
		var admitted []string
		for _, caller := range slices.Sorted(maps.Keys(callers)) {
			if s.admits(c, route, callers[caller]) {
				admitted = append(admitted, caller)
			}
			// Refusals would otherwise be slowed, by a clock that stands still.
			s.clock.Advance(5 * time.Second)
		}
		c.Check(admitted, jc.DeepEquals, expand(row), gc.Commentf("%s", route))
	}
}

func (s *permissionsSuite) admits(c *gc.C, route string, info api.Info) bool {
	method, path, _ := strings.Cut(route, " ")
	path = strings.NewReplacer("/model/{model}", modelPath, "/{model}", "/model-"+statetest.ModelUUID, "{", "", "}", "").Replace(path)
	switch {
	case strings.HasSuffix(path, "/api"):
		frame := pingFrame
		if info.Tag != nil {
			frame = loginFrame(info)
		}
		ws := s.dial(c, path, nil)
		defer func() { _ = ws.CloseNow() }()
		return s.exchange(c, ws, frame).Error == ""
	case strings.HasSuffix(path, "/log"):
		ws := s.dial(c, path, credentials(info))
		defer func() { _ = ws.CloseNow() }()
		_, first, err := ws.Read(s.ctx)
		c.Assert(err, jc.ErrorIsNil)
		return string(first) == "{}\n"
	}
	req, err := http.NewRequestWithContext(s.ctx, method, "https://"+s.Addr+path, nil)
	c.Assert(err, jc.ErrorIsNil)
	req.Header = credentials(info)
	resp, err := s.http.Do(req)
	c.Assert(err, jc.ErrorIsNil)
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode != http.StatusUnauthorized
}
