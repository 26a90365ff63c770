package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
)

const (
	defragmentLease = "defragment"
	// defragmentTurn must outlast a rewrite, since a member that is stalled cannot renew it.
	defragmentTurn = 15 * time.Minute
	// slackPerQuota sets how much of the file must be unused before it is rewritten.
	slackPerQuota = 64
)

// Defragment rewrites this member's file if much of it is unused, and returns
// how many bytes that freed. The member answers nothing meanwhile. So it waits,
// with an errors.NotYetAvailable, while another member is at it or too few
// would be left for a majority.
func (s *Store) Defragment(ctx context.Context) (freed int64, err error) {
	defer errors.DeferredAnnotatef(&err, "cannot defragment the store")
	s.defragmenting.Lock()
	defer s.defragmenting.Unlock()
	server := s.etcd.Server
	var size, used int64
	if err := s.use(func() error {
		// The backend learns of freed pages only when it next commits.
		server.Backend().ForceCommit()
		size, used = server.Backend().Size(), server.Backend().SizeInUse()
		return nil
	}); err != nil {
		return 0, err
	}
	// A file that is over the quota and all in use would only be rewritten again and again.
	if unused := size - used; unused <= max(used, s.config.Quota/slackPerQuota) && (size <= s.config.Quota || unused <= size/8) {
		return 0, s.clearSpaceAlarm(ctx, size)
	}
	if err := s.checkRoomForCopy(used); err != nil {
		return 0, err
	}
	// Under an alarm no member can write, not even to claim a turn.
	if !s.Alone() && len(s.spaceAlarms()) == 0 {
		switch granted, err := s.Claim(ctx, defragmentLease, s.config.Name, defragmentTurn); {
		case err != nil:
			return 0, err
		case !granted:
			return 0, errors.NewNotYetAvailable(nil, "it is another controller's turn")
		}
		// Should this fail, the lease lapses.
		defer func() { _ = s.Release(ctx, defragmentLease, s.config.Name) }()
		if err := s.stepAside(ctx); err != nil {
			return 0, err
		}
	}
	after := size
	if err := s.use(func() error {
		err := server.Defragment()
		after = server.Backend().Size()
		return err
	}); err != nil {
		return 0, err
	}
	return size - after, s.clearSpaceAlarm(ctx, after)
}

// stepAside makes sure that the other members can go on without this one.
func (s *Store) stepAside(ctx context.Context) error {
	answering, etcdConfig := 0, s.etcd.Config()
	for _, m := range s.etcd.Server.Cluster().Members() {
		if m.IsLearner || m.Name == s.config.Name {
			continue
		}
		asked := s.config
		asked.Join = []string{strings.TrimPrefix(m.PeerURLs[0], "https://")}
		if _, err := fetchMembers(ctx, asked, &etcdConfig); err == nil {
			answering++
		}
	}
	if answering <= s.voters()/2 {
		return errors.NewNotYetAvailable(nil, "the other controllers that answer are too few to keep quorum meanwhile")
	}
	return errors.Annotate(s.use(s.etcd.Server.TryTransferLeadershipOnShutdown), "cannot hand over the lead")
}

func (s *Store) spaceAlarms() []*etcdserverpb.AlarmMember {
	return slices.DeleteFunc(s.etcd.Server.Alarms(), func(alarm *etcdserverpb.AlarmMember) bool {
		return alarm.Alarm != etcdserverpb.AlarmType_NOSPACE
	})
}

// clearSpaceAlarm lifts etcd's ban on writes if a file of this size has room again.
func (s *Store) clearSpaceAlarm(ctx context.Context, size int64) error {
	if size >= s.etcd.Server.Cfg.QuotaBackendBytes {
		return nil
	}
	for _, alarm := range s.spaceAlarms() {
		err := s.call(ctx, func(ctx context.Context) error {
			_, err := s.etcd.Server.Alarm(ctx, &etcdserverpb.AlarmRequest{
				Action: etcdserverpb.AlarmRequest_DEACTIVATE, MemberID: alarm.MemberID, Alarm: alarm.Alarm,
			})
			return err
		})
		if err != nil {
			return errors.Annotate(err, "cannot clear the space alarm")
		}
	}
	return nil
}
