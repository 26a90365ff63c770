// Package provider defines what a cloud must do to host machines.
//
// Provider calls cannot be fenced by a lease, so every one is idempotent, and
// an instance's id derives from its model and machine.
package provider

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/cloudconfig/instancecfg"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/cloud"
)

// ErrNothingMade marks an error of Bootstrap after which there is nothing to destroy.
const ErrNothingMade = errors.ConstError("nothing was made")

// Timeout bounds one call to an Environ. It allows for the download of an image.
const Timeout = 30 * time.Minute

// Brief returns as much of a provider's error as suits a status.
func Brief(err error) string { return fmt.Sprintf("%.1000s", err.Error()) }

// Provider is one type of cloud.
type Provider interface {
	// Prepare checks that a controller could be made, and describes its cloud.
	// It changes nothing.
	Prepare(context.Context, PrepareParams) (Prepared, error)
	// Bootstrap starts a controller's first machine and returns once it is
	// ready. After an error, DestroyController removes what it left.
	Bootstrap(context.Context, Spec, BootstrapParams) error
	// DestroyController removes the machines of all the controller's models, and
	// its own. It needs no help from the controller, and can be repeated.
	DestroyController(ctx context.Context, c cloud.Cloud, controllerUUID string) error
	// Open returns a model's Environ.
	Open(Spec) (Environ, error)
}

// PrepareParams describes a controller that is yet to be made.
type PrepareParams struct {
	CloudName      string
	ControllerName string
	ControllerUUID string
	// ClientDir is the operator's JUJU_DATA, as an absolute path.
	ClientDir string
	// Endpoint is from the definition of a cloud that the operator added. It may be empty.
	Endpoint string
}

// Prepared is a cloud that is ready for Bootstrap.
type Prepared struct {
	Cloud cloud.Cloud
	// Notice is what the operator should know before deploying anything there.
	Notice string
}

// BootstrapParams describes a controller's first machine.
type BootstrapParams struct {
	// StartParams.InstanceConfig is unfinished, and holds no secret. It is enough
	// for cloudconfig.CloudConfig and cloudconfig.UninstallScript.
	StartParams
	// Restoring says that the controller's other machines exist already, and must outlast any failure.
	Restoring bool
	// Install puts the controller on a running instance, and starts it.
	Install func(context.Context, cloud.Instance, Host) error
	// Configure is for a provider that does that itself. It returns the machine's
	// first agent.conf, and by name the files that "jujud bootstrap-state" needs in
	// the data directory. They hold the controller's keys.
	Configure func(cloud.Instance) (agent.Config, map[string][]byte, error)
	// Ready waits until the controller answers.
	Ready func(context.Context) error
	// Progress names each step as it begins.
	Progress func(string)
}

// Host is a way onto a machine, as root, that nobody else can read.
type Host interface {
	// Push writes a file that only root may read, in a directory that exists.
	Push(ctx context.Context, path string, size int64, content io.Reader) error
	// Run feeds a script to sh. An error has the end of its standard error.
	Run(ctx context.Context, script string) error
}

// InstanceID is the name of a machine's instance.
func InstanceID(modelUUID, machineID string) string {
	return "juju-" + modelUUID[max(len(modelUUID)-6, 0):] + "-" + strings.ReplaceAll(machineID, "/", "-")
}

// Spec is what it takes to open an Environ.
type Spec struct {
	Cloud          cloud.Cloud
	ControllerUUID string
	ModelUUID      string
	Config         config.Model
}

// Environ is one model's share of a cloud. It is safe for concurrent use.
type Environ interface {
	// SetConfig applies new model config to later calls.
	SetConfig(config.Model) error
	// StartInstance starts the machine's instance, and leaves nothing behind if it fails.
	// An errors.NotSupported will not pass with a retry.
	StartInstance(context.Context, StartParams) (cloud.Instance, error)
	// Instances lists the model's instances, running or not. One whose start
	// was cut short is not listed, and StartInstance replaces it.
	Instances(context.Context) ([]cloud.Instance, error)
	// StopInstance destroys an instance. One that is already gone is no error.
	StopInstance(ctx context.Context, id string) error
	// Destroy releases everything that the model has in the cloud.
	Destroy(context.Context) error
}

// Profiler is an Environ whose instances take the LXD profiles of charms.
type Profiler interface {
	// SetProfile replaces whatever profile an instance was given before.
	SetProfile(ctx context.Context, id string, profile cloud.Profile) error
}

// Locker is an Environ that can keep two controllers from starting one machine at once.
// One that was frozen may still be doing so when another has taken over.
type Locker interface {
	// LockMachine waits for any other holder, and tells waiting if there is one. The lock ends with its process.
	LockMachine(ctx context.Context, machineID string, waiting func()) (unlock func(), _ error)
}

// StartParams describes a machine to start.
type StartParams struct {
	MachineID string
	// Base is such as "ubuntu@24.04".
	Base        string
	Constraints constraints.Value
	Placement   string
	// Profile is for a Profiler to start the instance with.
	Profile cloud.Profile
	// InstanceConfig is what the machine's user-data is rendered from.
	InstanceConfig *instancecfg.InstanceConfig
	// ToolsDir holds jujud and jujuc for machines that share the caller's host.
	ToolsDir string
	// Progress, if set, is told in lower case of each slow step as it begins.
	Progress func(string)
	// Confirm, if set, fails once another controller has taken over. An Environ
	// that is no Locker asks it before replacing an instance, which may be that one's.
	Confirm func(context.Context) error
}
