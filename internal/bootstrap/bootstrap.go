// Package bootstrap makes a controller from the operator's machine, and takes
// one down again.
//
// It makes the controller's identity and keys, and leaves the machine to a
// provider. Everything that can be checked is checked before anything is made,
// and a bootstrap that fails or is interrupted removes what it made.
package bootstrap

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/provider/providers"
)

const (
	hostedModelName = "default"
	cleanupTimeout  = 2 * time.Minute
)

// Args describes the controller to make.
type Args struct {
	CloudName      string
	ControllerName string
	// Added, if set, is the cloud of the operator's own that CloudName names.
	Added *cloud.Cloud
	// DataDir is JUJU_DATA. It need not exist.
	DataDir string
	// BinDir holds jujud and jujuc.
	BinDir string
	// Config, as typed, is for both first models, apart from api-port, state-port
	// and bootstrap-timeout, which are the controller's.
	Config map[string]string
	// ModelDefaults, as typed, is inherited by every model.
	ModelDefaults        map[string]string
	BootstrapConstraints constraints.Value
	ModelConstraints     constraints.Value
	// Base, if set, is the system that the controller's machine must run.
	Base string
	// Placement, if set, tells the provider where to put that machine.
	Placement string
	// Addresses are the controller machine's, beside those that its provider finds.
	Addresses cloud.GivenAddresses
	// Progress, if set, is told of each step as it begins.
	Progress func(string)
	// Record, if set, saves the Result. If it fails the controller is destroyed,
	// since nobody could log in to it.
	Record func(Result) error
}

// Result is what a client needs to use the new controller.
type Result struct {
	ControllerUUID string
	CACert         string
	APIAddresses   []string
	AdminPassword  string
	// Cloud must be kept: Destroy needs it.
	Cloud               cloud.Cloud
	ControllerModelUUID string
	HostedModelName     string
	HostedModelUUID     string
	// Notice, if set, is for the operator to read.
	Notice string
}

// Run makes a controller, and returns once its API answers.
func Run(ctx context.Context, args Args) (Result, error) {
	result, err := run(ctx, args)
	if err != nil {
		return Result{}, errors.Annotatef(err, "cannot bootstrap %q", args.ControllerName)
	}
	return result, nil
}

func run(ctx context.Context, args Args) (Result, error) {
	if args.Progress == nil {
		args.Progress = func(string) {}
	}
	var added cloud.Cloud
	p, err := providers.ForCloud(args.CloudName)
	if args.Added != nil {
		added = *args.Added
		p, err = providers.ForType(added.Type)
	}
	if err != nil {
		return Result{}, err
	}
	settings, err := check(ctx, args)
	if err != nil {
		return Result{}, err
	}
	controllerUUID := uuid.NewString()
	prepared, err := p.Prepare(ctx, provider.PrepareParams{
		CloudName:      args.CloudName,
		ControllerName: args.ControllerName,
		ControllerUUID: controllerUUID,
		ClientDir:      settings.dataDir,
		Endpoint:       added.Endpoint,
	})
	if err != nil {
		return Result{}, err
	}
	prepared.Cloud.Name, prepared.Cloud.Region = cmp.Or(added.Name, prepared.Cloud.Name), cmp.Or(added.Region, prepared.Cloud.Region)
	c := &controller{args: args, settings: settings, result: Result{
		ControllerUUID:      controllerUUID,
		AdminPassword:       password.Random(),
		Cloud:               prepared.Cloud,
		ControllerModelUUID: uuid.NewString(),
		HostedModelName:     hostedModelName,
		HostedModelUUID:     uuid.NewString(),
		Notice:              prepared.Notice,
	}}

	created := missingDirs(settings.dataDir)
	if err = c.create(ctx, p); err == nil {
		return c.result, nil
	} else if errors.Is(err, provider.ErrNothingMade) {
		return Result{}, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if cleanupErr := p.DestroyController(ctx, prepared.Cloud, controllerUUID); cleanupErr != nil {
		err = fmt.Errorf("%w\nSome of it may be left behind: %w", err, cleanupErr)
	}
	for _, dir := range created {
		// This fails, as it should, if someone else has put something there.
		_ = os.Remove(dir)
	}
	return Result{}, err
}

// missingDirs returns dir and those above it that do not exist, deepest first.
func missingDirs(dir string) []string {
	if _, err := os.Lstat(dir); !os.IsNotExist(err) {
		return nil
	}
	return append([]string{dir}, missingDirs(filepath.Dir(dir))...)
}

// Destroy removes a controller and the machines of all its models, whether or
// not it is running. No hook runs. It can be repeated.
func Destroy(ctx context.Context, c cloud.Cloud, controllerUUID string) error {
	p, err := providers.ForType(c.Type)
	if err == nil {
		err = p.DestroyController(ctx, c, controllerUUID)
	}
	return errors.Annotate(err, "cannot remove the controller's machines")
}

// StorageAtRisk describes the storage whose data Destroy would delete.
func StorageAtRisk(ctx context.Context, c cloud.Cloud, controllerUUID string) ([]string, error) {
	p, err := providers.ForType(c.Type)
	if finder, ok := p.(provider.StorageFinder); ok {
		return finder.FindStorage(ctx, c, controllerUUID)
	}
	return nil, errors.Trace(err)
}
