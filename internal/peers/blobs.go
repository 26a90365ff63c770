package peers

import (
	"context"
	stderrors "errors"
	"io"
	"math"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/blobstore"
)

// The routes for blobs. Each of the first two ends in a SHA-256.
const (
	// KeepBlobRoute stores the request's body.
	KeepBlobRoute = "keep-blob/"
	// BlobRoute replies with the blob, if that controller has it.
	BlobRoute = "blob/"
	// MissingBlobsRoute replies with how many of the blobs in use that controller lacks.
	MissingBlobsRoute = "missing-blobs"
)

// Blobs implements blobstore.Replicas.
type Blobs struct {
	ctx   context.Context
	group *Group
	local *blobstore.Store
}

// Blobs joins this controller's blobs to those of the others. Transfers end with ctx.
func (g *Group) Blobs(ctx context.Context, local *blobstore.Store) Blobs {
	return Blobs{ctx: ctx, group: g, local: local}
}

// Spread returns once a majority of the voters have a blob that this controller has.
func (b Blobs) Spread(sha string) error {
	voters := slices.DeleteFunc(b.group.config.List(), func(p Peer) bool { return !p.Voter })
	if len(voters) == 0 {
		return nil
	}
	var failures []error
	copies := 0
	for answer := range Gather(b.ctx, voters, func(ctx context.Context, to Peer) (struct{}, error) { return struct{}{}, b.send(ctx, to, sha) }) {
		if answer.Err != nil {
			failures = append(failures, answer.Err)
		} else if copies++; copies > len(voters)/2 {
			return nil
		}
	}
	return errors.Errorf("cannot copy it to a majority of the controllers: %v", stderrors.Join(failures...))
}

func (b Blobs) send(ctx context.Context, to Peer, sha string) error {
	if to.ID == b.group.Self() {
		return nil
	}
	content, err := b.local.Open(sha)
	if err != nil {
		return errors.Trace(err)
	}
	defer content.Close()
	reply, err := b.group.Post(ctx, to, KeepBlobRoute+sha, content)
	if err != nil {
		return err
	}
	return reply.Close()
}

// Fetch copies a blob from the first controller that turns out to have it.
func (b Blobs) Fetch(sha string) error {
	others := b.group.Others()
	// Each download has its turn, so that the first to begin is the only one unless it fails.
	turn := make(chan struct{}, 1)
	var failures []error
	for answer := range Gather(b.ctx, others, func(ctx context.Context, from Peer) (struct{}, error) {
		content, err := b.group.Post(ctx, from, BlobRoute+sha, nil)
		if err != nil {
			return struct{}{}, err
		}
		defer content.Close()
		select {
		case turn <- struct{}{}:
		case <-ctx.Done():
			return struct{}{}, ctx.Err()
		}
		if err = Keep(b.local, sha, content); err != nil {
			<-turn
		}
		return struct{}{}, err
	}) {
		if answer.Err == nil {
			return nil
		} else if !errors.Is(answer.Err, errors.NotFound) {
			failures = append(failures, answer.Err)
		}
	}
	if len(failures) == 0 {
		return errors.NotFoundf("blob %s", sha)
	}
	return errors.WithType(errors.Errorf("cannot copy blob %s from another controller: %v", sha, stderrors.Join(failures...)), ErrUnreachable)
}

// Keep stores a peer's copy of a blob, if it is whole.
func Keep(local *blobstore.Store, sha string, content io.Reader) error {
	// The controller that first took it applied the limit.
	staged, err := local.Stage(content, math.MaxInt64-1)
	if err != nil {
		return errors.Trace(err)
	}
	defer staged.Discard()
	if staged.SHA256 != sha {
		return errors.Errorf("the copy of blob %.64s is damaged: its SHA-256 is %s", sha, staged.SHA256)
	}
	return errors.Trace(staged.Commit())
}
