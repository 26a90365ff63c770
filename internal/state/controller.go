package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// ControllerModelName is the name of the model that holds the controller's machines.
const ControllerModelName = "controller"

// Controller is what holds for every model.
type Controller struct {
	UUID string `json:"uuid"`
	Name string `json:"name"`
	// Life is Dying once DestroyController has been accepted.
	Life life.Value `json:"life"`
	// ModelUUID identifies the controller model.
	ModelUUID string      `json:"model-uuid"`
	CACert    string      `json:"ca-cert"`
	APIPort   int         `json:"api-port"`
	StatePort int         `json:"state-port"`
	Cloud     cloud.Cloud `json:"cloud"`
	// SystemKey is the SSH public key of the controller, which every machine accepts.
	SystemKey string `json:"system-key,omitempty"`
	// ModelDefaults is as given at bootstrap. View.ModelDefaults has those in effect.
	ModelDefaults config.Model `json:"model-defaults"`
}

// Controller returns the controller's record.
func (v View) Controller() (Controller, error) {
	controller, ok := store.Get[Controller](v.r, controllerKey)
	if !ok {
		return Controller{}, refuse(errors.NotYetAvailable, "the controller has not been bootstrapped")
	}
	return controller, nil
}

// APIAddresses returns where agents and clients reach the controller, as host:port.
func (v View) APIAddresses() []string { return lookup[[]string](v.r, apiAddressesKey) }

// SetAPIAddresses publishes the controller's addresses.
func (st *State) SetAPIAddresses(ctx context.Context, addresses []string) error {
	err := st.update(ctx, func(t txn) error { return t.setAPIAddresses(addresses) })
	return errors.Annotate(err, "cannot set the controller's addresses")
}

func (t txn) setAPIAddresses(addresses []string) error {
	if len(addresses) == 0 {
		return refuse(errors.NotValid, "the controller needs at least one API address")
	}
	t.tx.Put(apiAddressesKey, addresses)
	return nil
}

// InitializeArgs is the content of a new controller.
type InitializeArgs struct {
	// Controller's Life is ignored.
	Controller    Controller
	APIAddresses  []string
	AdminPassword string
	// AdminHash, if set, is AdminPassword's hash. Tests give one that is quick to check.
	AdminHash    string
	AgentVersion version.Number

	// ModelConfig and ModelConstraints are given to both first models.
	ModelConfig      config.Model
	ModelConstraints constraints.Value
	// HostedModelName and HostedModelUUID identify the first workload model, if any.
	HostedModelName string
	HostedModelUUID string
	// HostedModelConfig is laid over ModelConfig for that model.
	HostedModelConfig config.Model

	// The rest describes machine 0 of the controller model.
	Instance           cloud.Instance
	MachineAddresses   cloud.GivenAddresses
	MachineConstraints constraints.Value
	MachinePassword    string
	MachineNonce       string
}

// Initialize fills an empty store with the controller, its admin user, its first
// models and its machine.
func (st *State) Initialize(ctx context.Context, args InitializeArgs) error {
	adminHash := args.AdminHash
	if adminHash == "" {
		adminHash = password.UserHash(args.AdminPassword)
	}
	err := st.update(ctx, func(t txn) error {
		switch {
		case store.Has(t.r, controllerKey):
			return refuse(errors.AlreadyExists, "it is already bootstrapped")
		case args.AdminPassword == "":
			return refuse(errors.NotValid, "the admin user needs a password")
		}
		controller := args.Controller
		controller.Life = life.Alive
		t.tx.Put(controllerKey, controller)
		t.tx.Put(usersPrefix+AdminUser, User{Name: AdminUser, DisplayName: AdminUser, Access: SuperuserAccess, Created: t.now})
		t.tx.Put(userHashesPrefix+AdminUser, adminHash)
		if err := t.setAPIAddresses(args.APIAddresses); err != nil {
			return err
		}
		own, err := withoutInherited(args.ModelConfig, controller.ModelDefaults)
		if err != nil {
			return err
		}
		model := ModelArgs{
			UUID: controller.ModelUUID, Name: ControllerModelName, Owner: AdminUser,
			Config: own, Constraints: args.ModelConstraints,
		}
		if _, err := t.addModel(model, args.AgentVersion); err != nil {
			return err
		}
		if args.HostedModelName != "" {
			model.UUID, model.Name = args.HostedModelUUID, args.HostedModelName
			model.Config = args.HostedModelConfig.Inherit(own)
			if _, err := t.addModel(model, args.AgentVersion); err != nil {
				return err
			}
		}
		return t.addControllerMachine(args)
	})
	return errors.Annotate(err, "cannot initialize the controller")
}

func (t txn) addControllerMachine(args InitializeArgs) error {
	model, err := t.in(args.Controller.ModelUUID)
	if err != nil {
		return err
	}
	machine := model.addMachine(DefaultBase, args.MachineConstraints)
	machine.IsController, machine.Given = true, args.MachineAddresses
	machine.Enrolled = args.Controller.Cloud.Type == cloud.Manual
	if err := model.setInstance(&machine, args.Instance); err != nil {
		return err
	}
	t.tx.Put(model.keys.machine(machine.ID), machine)
	return model.setCredentials(names.NewMachineTag(machine.ID), args.MachinePassword, args.MachineNonce)
}

// DestroyController starts the removal of every model. Unless destroyModels is
// set, the hosted ones must be empty or already dying. The controller model
// keeps its controller machines, and stops at Dead.
func (st *State) DestroyController(ctx context.Context, destroyModels bool, how Removal) error {
	err := st.update(ctx, func(t txn) error {
		controller, err := t.Controller()
		if err != nil {
			return err
		}
		if err := t.checkNoMigrations(); err != nil {
			return err
		}
		if busy := t.modelsInUse(); len(busy) > 0 && !destroyModels {
			return refuse(ErrHasHostedModels, "it has applications or machines in %s\n"+
				"Destroy each model first with \"grigri destroy-model\", or pass --destroy-all-models.", enumerate("model", busy))
		}
		if err := t.checkControllerStorage(how.Storage); err != nil {
			return err
		}
		if how.DryRun {
			return nil
		}
		t.tx.Reclaims()
		controller.Life = life.Dying
		t.tx.Put(controllerKey, controller)
		if err := t.inControllerModel().dismissSurplusControllers(how); err != nil {
			return err
		}
		// A milder request must not undo a forced one that is still under way.
		if !lookup[job](t.r, jobsPrefix+destroyControllerJob).Removal.Force || how.Force {
			t.tx.Put(jobsPrefix+destroyControllerJob, job{Kind: destroyControllerJob, Removal: how})
		}
		return nil
	})
	if err == nil && !how.DryRun {
		err = st.runJob(ctx, destroyControllerJob)
	}
	return errors.Annotate(err, "cannot destroy the controller")
}

// modelsInUse names the hosted models that are alive and not empty.
func (v View) modelsInUse() []string {
	var busy []string
	for _, model := range v.Models() {
		keys := modelKeys{model.UUID}
		occupied := store.Any(v.r, keys.applications()) || store.Any(v.r, keys.machines())
		if occupied && !model.IsController && model.Life == life.Alive {
			busy = append(busy, model.Owner+"/"+model.Name)
		}
	}
	slices.Sort(busy)
	return busy
}
