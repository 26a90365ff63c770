package bootstrap

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentbin"
	"github.com/grigri-dev/grigri/internal/backup"
	"github.com/grigri-dev/grigri/internal/bootstrapparams"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/provider/providers"
)

// idGap is how many ids one restore skips.
const idGap = 1000

// RestoreArgs describes a controller to rebuild.
type RestoreArgs struct {
	// Archive is the absolute path of a backup that has been verified, and Header its start.
	Archive string
	Header  backup.Header
	// User is one of the backup's superusers, who is to have Password.
	User, Password string
	// KnownAddresses are where the controller was last seen, beside those in the backup.
	KnownAddresses []string
	// To is the host of a manual controller, and otherwise a placement.
	To        string
	Addresses cloud.GivenAddresses
	// Replace allows the old controller's machines to be destroyed.
	Replace bool
	// DryRun makes the checks, and changes nothing.
	DryRun          bool
	DataDir, BinDir string
	Progress        func(string)
	// Record saves the Result. If it fails the new machine is destroyed.
	Record func(Result) error
}

// restoring is what sets a restore apart from a bootstrap.
type restoring struct {
	backup.Header
	params bootstrapparams.Restore
}

// Restore rebuilds a controller on one new machine, and returns once it is open to
// its agents. If it fails it removes that machine, and never any of a workload's.
func Restore(ctx context.Context, args RestoreArgs) (Result, error) {
	c, p, err := planRestore(ctx, args)
	if err != nil {
		return Result{}, err
	}
	own := provider.Survivor{ModelUUID: args.Header.ModelUUID, MachineID: args.Header.Machine.ID, Controller: true}
	rebuilder, reachable := p.(provider.Rebuilder)
	discard := func(ctx context.Context, s provider.Survivor) error {
		if reachable {
			return rebuilder.Discard(ctx, c.result.Cloud, c.result.ControllerUUID, s)
		}
		// Where the client reaches no other machine, this too reaches only the controller's.
		return p.DestroyController(ctx, c.result.Cloud, c.result.ControllerUUID)
	}
	var remains []provider.Survivor
	if reachable {
		if remains, err = c.survey(ctx, rebuilder, own); err != nil {
			return Result{}, err
		}
	}
	if len(remains) > 0 && !args.Replace {
		return Result{}, errRemains(remains)
	} else if args.DryRun {
		return c.result, nil
	}
	if reachable || args.Replace {
		args.Progress("Clearing away what is left of the old controller")
		for _, s := range append(remains, own) {
			if err := discard(ctx, s); err != nil {
				return Result{}, err
			}
		}
	}

	if err = c.create(ctx, p); err == nil {
		return c.result, c.confirm(ctx)
	} else if errors.Is(err, provider.ErrNothingMade) {
		return Result{}, fmt.Errorf("%w\nName another host with --to USER@HOST. If what this one has is the old controller, --replace removes it", err)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if cleanupErr := discard(ctx, own); cleanupErr != nil {
		err = fmt.Errorf("%w\nThe new machine may be left behind: %w", err, cleanupErr)
	}
	return Result{}, err
}

// planRestore makes every check that does not need the cloud's instances.
func planRestore(ctx context.Context, args RestoreArgs) (*controller, provider.Provider, error) {
	h := args.Header
	p, err := providers.ForType(h.Cloud.Type)
	if err != nil {
		return nil, nil, err
	}
	c := &controller{
		args: Args{
			ControllerName: h.ControllerName, DataDir: args.DataDir, BinDir: args.BinDir, Placement: args.To, Addresses: args.Addresses,
			BootstrapConstraints: h.Machine.Constraints, Progress: args.Progress, Record: args.Record,
		},
		restoring: &restoring{Header: h, params: bootstrapparams.Restore{Archive: args.Archive, StoreFormat: max(h.StoreFormat, 1), User: args.User, Gaps: 1}},
	}
	if c.settings, err = check(ctx, c.args); err != nil {
		return nil, nil, err
	}
	c.settings.apiPort, c.settings.statePort = h.APIPort, h.StatePort
	if c.settings.model, err = h.Settings(); err != nil {
		return nil, nil, errors.Annotate(err, "cannot use the config of the controller's model")
	}
	args.Progress("Checking that the old controller is gone")
	if err := checkSilent(ctx, slices.Concat(h.APIAddresses, args.KnownAddresses), h.Keys.CACert); err != nil {
		return nil, nil, err
	}

	// A directory or a socket stays the cloud's endpoint if this host has it, since the machines are there.
	endpoint := h.Cloud.Endpoint
	if h.Cloud.Type == cloud.Manual {
		endpoint, c.args.Placement = cmp.Or(args.To, endpoint), ""
	} else if _, err := os.Stat(endpoint); os.IsNotExist(err) {
		endpoint = ""
	}
	prepared, err := p.Prepare(ctx, provider.PrepareParams{
		CloudName: h.Cloud.Name, ControllerName: h.ControllerName, ControllerUUID: h.ControllerUUID, ClientDir: c.settings.dataDir, Endpoint: endpoint,
	})
	if err != nil {
		return nil, nil, errors.Annotatef(err, "cannot reach its cloud %q", h.Cloud.Name)
	}
	place := prepared.Cloud
	place.Name, place.Region, place.Endpoint = h.Cloud.Name, h.Cloud.Region, cmp.Or(endpoint, place.Endpoint)
	c.result = Result{
		ControllerUUID: h.ControllerUUID, AdminPassword: args.Password, Cloud: place, ControllerModelUUID: h.ModelUUID,
		// The installer wants a hosted model named, though the backup brings its own.
		HostedModelName: hostedModelName, HostedModelUUID: h.ModelUUID,
	}
	return c, p, nil
}

// survey notes the instances that are left, and returns those that were controllers.
func (c *controller) survey(ctx context.Context, rebuilder provider.Rebuilder, own provider.Survivor) (remains []provider.Survivor, _ error) {
	survivors, err := rebuilder.Survivors(ctx, c.result.Cloud, c.result.ControllerUUID)
	if err != nil {
		return nil, errors.Annotate(err, "cannot list the controller's instances")
	}
	params := &c.restoring.params
	for _, s := range survivors {
		if s.Controller || s.ModelUUID == own.ModelUUID && s.MachineID == own.MachineID {
			remains = append(remains, s)
			continue
		}
		params.Instances = append(params.Instances, provider.InstanceID(s.ModelUUID, s.MachineID))
		// An earlier restore of the same backup may have given out the ids beyond one gap.
		if n, err := strconv.Atoi(s.MachineID); err == nil {
			params.Gaps = max(params.Gaps, n/idGap+1)
		}
	}
	return remains, nil
}

func errRemains(remains []provider.Survivor) error {
	var ids []string
	for _, s := range remains {
		ids = append(ids, provider.InstanceID(s.ModelUUID, s.MachineID))
	}
	slices.Sort(ids)
	return errors.NewAlreadyExists(nil, fmt.Sprintf("the old controller still has machines, whose records may be later than the backup's: %s\n"+
		"Start them, or pass --replace to destroy them with all that is on them.", strings.Join(ids, ", ")))
}

// addFiles is upload for a machine that shares its host. The files are named from its data directory.
func (r *restoring) addFiles(files map[string][]byte, binDir string) (err error) {
	if r.Version != version.Current() {
		// The models are to upgrade from the controller, which would otherwise have no archive of its own version.
		packed, archive, err := agentbin.Pack(binDir, runtime.GOARCH)
		if err != nil {
			return err
		}
		files[agentbin.UploadPath("", archive.Version)] = packed
	}
	files[bootstrapparams.RestoreFile], err = json.Marshal(r.params)
	return errors.Trace(err)
}

// upload puts the backup on a real machine.
func (r *restoring) upload(ctx context.Context, host provider.Host, dataDir string) error {
	archive, err := os.Open(r.params.Archive)
	if err != nil {
		return errors.Trace(err)
	}
	defer archive.Close()
	info, err := archive.Stat()
	if err != nil {
		return errors.Trace(err)
	}
	params := r.params
	params.Archive = path.Join(agentbin.UploadDir(dataDir), "backup")
	if err := host.Push(ctx, params.Archive, info.Size(), archive); err != nil {
		return err
	}
	data, err := json.Marshal(params)
	if err != nil {
		return errors.Trace(err)
	}
	return host.Push(ctx, path.Join(dataDir, bootstrapparams.RestoreFile), int64(len(data)), strings.NewReader(string(data)))
}

// confirm opens the controller to its agents. Some may then act on its word, so it stays even if this fails.
func (c *controller) confirm(ctx context.Context) error {
	c.args.Progress("Letting the agents in")
	conn, err := api.Open(ctx, c.login(), api.DialOpts{})
	if err == nil {
		defer conn.Close()
		err = conn.Call(ctx, "Restore", 1, "Confirm", nil, nil)
	}
	if err != nil {
		return fmt.Errorf("%w\nThe controller is rebuilt, and lets its agents in within ten minutes. Then run \"grigri redirect-agents\"", err)
	}
	return nil
}
