package store

import (
	"context"
	"encoding/json"
	"expvar"
	"time"

	"go.etcd.io/raft/v3/raftpb"
)

const campaignInterval = 5 * time.Millisecond

// awaitElection returns once the member is ready, or turns out to need others.
// Only its log, which it is still replaying, may know of those.
func (s *Store) awaitElection(ctx context.Context) error {
	for s.voters() <= 1 || s.config.Secede {
		s.campaignIfAlone(ctx)
		select {
		case <-s.quorum.first:
			return nil
		case <-s.config.Clock.After(campaignInterval):
		case <-s.tomb.Dying():
			return ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// campaignIfAlone spares the only voter its election timeout, of up to two seconds.
// Raft ignores the message in a learner.
func (s *Store) campaignIfAlone(ctx context.Context) {
	server := s.etcd.Server
	if server.Leader() != 0 || s.voters() != 1 || !s.hasReplayedLog() {
		return
	}
	self := uint64(server.MemberID())
	// Should this fail, the timeout still comes.
	_ = s.use(func() error {
		return server.Process(ctx, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: &self, To: &self})
	})
}

// hasReplayedLog reports whether raft knows that its whole log is applied. Until then a
// campaign can make it panic, by reading entries that etcd has just dropped.
//
// etcd shows this only in a variable, which describes the last member to start in the process.
func (s *Store) hasReplayedLog() bool {
	var raft struct {
		ID              string
		Commit, Applied uint64
	}
	variable := expvar.Get("raft.status")
	return variable != nil && json.Unmarshal([]byte(variable.String()), &raft) == nil &&
		raft.ID == s.etcd.Server.MemberID().String() && raft.Commit > 0 && raft.Applied == raft.Commit
}

func (s *Store) voters() (n int) {
	for _, member := range s.etcd.Server.Cluster().Members() {
		if !member.IsLearner {
			n++
		}
	}
	return n
}
