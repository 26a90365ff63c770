package store

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	etcderrors "go.etcd.io/etcd/server/v3/etcdserver/errors"
)

const (
	// changeTimeout bounds one attempt to change the membership.
	changeTimeout = 5 * time.Second
	// maxLearners lets every new member catch up at once, so that a slow one holds up no other.
	maxLearners = 8
)

// Member is one controller's place in the cluster.
type Member struct {
	Name string
	// Address is the host:port on which the others reach it.
	Address string
	// Voter is false for a learner, which copies the store but counts towards no majority.
	Voter bool
}

// Members returns the cluster's members by name, with every change acknowledged so far.
func (s *Store) Members(ctx context.Context) ([]Member, error) {
	if _, err := s.sync(ctx); err != nil {
		return nil, err
	}
	var members []Member
	for _, m := range s.etcd.Server.Cluster().Members() {
		members = append(members, Member{Name: m.Name, Address: strings.TrimPrefix(m.PeerURLs[0], "https://"), Voter: !m.IsLearner})
	}
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return members, nil
}

// Alone reports whether this member is the only voter, as far as it knows.
func (s *Store) Alone() bool {
	self := s.member(s.config.Name)
	return s.voters() == 1 && self != nil && !self.IsLearner
}

// Progress grows with each change that this member applies. Of two members
// of one cluster, the one with more has everything that the other has.
func (s *Store) Progress() uint64 { return s.etcd.Server.AppliedIndex() }

// AddLearner lets a new member Join. Like each change of membership, it makes
// one attempt, and an errors.NotYetAvailable is likely to pass within seconds.
func (s *Store) AddLearner(ctx context.Context, name, address string) error {
	return s.change(ctx, func(ctx context.Context) error {
		// The time makes its id differ from that of any earlier member at this address.
		learner := membership.NewMemberAsLearner(name, types.URLs{peerURL(address)}, name, new(s.config.Clock.Now()))
		_, err := s.etcd.Server.AddMember(ctx, *learner)
		return err
	})
}

// Promote gives a vote to a learner that has caught up.
func (s *Store) Promote(ctx context.Context, name string) error {
	return s.changeMember(ctx, name, func(ctx context.Context, m *membership.Member) error {
		_, err := s.etcd.Server.PromoteMember(ctx, uint64(m.ID))
		return err
	})
}

// Readdress tells the others where a member is now.
func (s *Store) Readdress(ctx context.Context, name, address string) error {
	return s.changeMember(ctx, name, func(ctx context.Context, m *membership.Member) error {
		m.PeerURLs = types.URLs{peerURL(address)}.StringSlice()
		_, err := s.etcd.Server.UpdateMember(ctx, *m)
		return err
	})
}

// Remove takes a member out for good, unless those left would have no quorum.
// It stops with ErrRemoved as soon as it hears of that.
func (s *Store) Remove(ctx context.Context, name string) error {
	return s.changeMember(ctx, name, func(ctx context.Context, m *membership.Member) error {
		server := s.etcd.Server
		if server.Leader() == m.ID {
			// Otherwise writes would wait for an election.
			var err error
			if server.MemberID() == m.ID {
				err = server.TryTransferLeadershipOnShutdown()
			} else {
				err = server.MoveLeader(ctx, uint64(m.ID), uint64(server.MemberID()))
			}
			if err != nil {
				return err
			}
		}
		_, err := server.RemoveMember(ctx, uint64(m.ID))
		return err
	})
}

func (s *Store) member(name string) *membership.Member {
	for _, m := range s.etcd.Server.Cluster().Members() {
		if m.Name == name {
			return m
		}
	}
	return nil
}

func (s *Store) changeMember(ctx context.Context, name string, change func(context.Context, *membership.Member) error) error {
	return s.change(ctx, func(ctx context.Context) error {
		m := s.member(name)
		if m == nil {
			return errors.NotFoundf("member %s", name)
		}
		return change(ctx, m)
	})
}

func (s *Store) change(ctx context.Context, change func(context.Context) error) error {
	if _, err := s.sync(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	switch err := s.use(func() error { return change(ctx) }); {
	case errors.Is(err, etcderrors.ErrLearnerNotReady):
		return errors.NewNotYetAvailable(nil, "it has yet to copy the store")
	case errors.Is(err, etcderrors.ErrUnhealthy), errors.Is(err, etcderrors.ErrNotEnoughStartedMembers):
		return errors.NewNotYetAvailable(nil, "too few of the other controllers have been in touch for the last 5 seconds")
	default:
		return err
	}
}

func peerURL(address string) url.URL { return url.URL{Scheme: "https", Host: address} }
