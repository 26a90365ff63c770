package migration

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/internal/blobstore"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/provider/providers"
	"github.com/grigri-dev/grigri/internal/state"
)

// maxBlob is the limit on the largest kind, a resource.
const maxBlob = 10 << 30

// Receiver is the target's end of one migration.
type Receiver struct {
	State  *state.State
	Import *state.Import
	Blobs  *blobstore.Store
	Logs   *logstore.Store
}

// Serve carries out one step, and returns the reply.
func (r Receiver) Serve(ctx context.Context, step string, body io.Reader) (reply any, err error) {
	switch step {
	case stepCheck:
		err = with(ctx, body, r.check)
	case stepBegin:
		err = with(ctx, body, r.begin)
	case stepRecords:
		err = with(ctx, body, r.Import.Load)
	case stepMissing:
		err = with(ctx, body, func(ctx context.Context, manifest state.Manifest) (err error) {
			reply, err = r.missing(ctx, manifest)
			return err
		})
	case stepBlob:
		if err = r.Import.CheckOpen(ctx); err == nil {
			_, err = r.Blobs.Put(body, maxBlob)
		}
	case stepLog:
		err = with(ctx, body, r.log)
	case stepVerify:
		err = with(ctx, body, r.verify)
	case stepActivate:
		err = with(ctx, body, func(ctx context.Context, offered offer) error {
			refusal, err := r.Import.Activate(ctx, offered.Manifest, offered.Target)
			reply = decision{Taken: refusal == "", Refusal: refusal}
			return err
		})
	case stepSettled:
		err = r.Import.AwaitSettled(ctx)
	case stepClose:
		err = r.Import.Close(ctx)
	default:
		err = errors.NotImplementedf("migration step %.64q", step)
	}
	return reply, err
}

func with[A any](ctx context.Context, body io.Reader, step func(context.Context, A) error) error {
	var args A
	if err := json.NewDecoder(io.LimitReader(body, maxMessage)).Decode(&args); err != nil {
		return errors.NewBadRequest(err, "cannot parse the request")
	}
	return step(ctx, args)
}

func (r Receiver) check(ctx context.Context, manifest state.Manifest) error {
	home, err := r.Import.Check(ctx, manifest)
	if err != nil {
		return err
	}
	spec := provider.Spec{Cloud: manifest.Cloud, ControllerUUID: manifest.ControllerUUID, ModelUUID: r.Import.ModelUUID()}
	adopter, err := adopterOf(home)
	if adopter == nil || len(manifest.Instances) == 0 {
		return err
	}
	visible, err := adopter.Adoptable(ctx, spec)
	if err != nil {
		return errors.Annotate(err, "the target cannot list the model's instances")
	}
	if unseen := slices.DeleteFunc(manifest.Instances, func(id string) bool { return slices.Contains(visible, id) }); len(unseen) > 0 {
		return state.Obstructed([]string{fmt.Sprintf("the target cannot reach the instances %.500s: both controllers must use the same cloud", strings.Join(unseen, ", "))})
	}
	return nil
}

func (r Receiver) begin(ctx context.Context, manifest state.Manifest) error {
	if err := r.Import.Begin(ctx, manifest); err != nil {
		return err
	}
	return r.Logs.Remove(r.Import.ModelUUID())
}

// missing returns the files that have yet to come.
func (r Receiver) missing(ctx context.Context, manifest state.Manifest) ([]string, error) {
	hashes, err := r.Import.Blobs(ctx)
	if err != nil {
		return nil, err
	}
	binaries, err := r.newBinaries(ctx, manifest)
	wanted := map[string]bool{}
	for _, sha := range hashes {
		wanted[sha] = true
	}
	for _, archive := range binaries {
		wanted[archive.SHA256] = true
	}
	return r.Blobs.Missing(wanted), err
}

// newBinaries leaves out the agents that this controller has, which no source may replace.
func (r Receiver) newBinaries(ctx context.Context, manifest state.Manifest) ([]tools.Tools, error) {
	return state.Read(ctx, r.State, func(v state.View) ([]tools.Tools, error) {
		return slices.DeleteFunc(slices.Clone(manifest.AgentBinaries), func(theirs tools.Tools) bool {
			return slices.ContainsFunc(v.AgentBinaries(theirs.Version.Number), func(ours tools.Tools) bool { return ours.Version.Arch == theirs.Version.Arch })
		}), nil
	})
}

func (r Receiver) log(ctx context.Context, records []logstore.Record) error {
	if err := r.Import.CheckOpen(ctx); err != nil {
		return err
	}
	return r.Logs.Append(r.Import.ModelUUID(), records)
}

func (r Receiver) verify(ctx context.Context, sent verification) error {
	if missing, err := r.missing(ctx, sent.Manifest); err != nil {
		return err
	} else if len(missing) > 0 {
		return errors.Errorf("the file %s has not reached the target whole", missing[0])
	}
	binaries, err := r.newBinaries(ctx, sent.Manifest)
	if err != nil {
		return err
	}
	for _, archive := range binaries {
		if err := r.State.AddAgentBinary(ctx, archive); err != nil {
			return err
		}
	}
	return r.Import.Verify(ctx, sent.Summary)
}

// adopterOf returns nil for a cloud whose instances belong to no controller.
func adopterOf(c cloud.Cloud) (provider.Adopter, error) {
	p, err := providers.ForType(c.Type)
	adopter, _ := p.(provider.Adopter)
	return adopter, err
}

func adopt(ctx context.Context, to provider.Spec, origin state.Origin) error {
	adopter, err := adopterOf(to.Cloud)
	if adopter == nil {
		return err
	}
	return adopter.Adopt(ctx, provider.Spec{Cloud: origin.Cloud, ControllerUUID: origin.ControllerUUID, ModelUUID: to.ModelUUID}, to)
}
