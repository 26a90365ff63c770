package store

import "time"

// Figures is what a member can say of itself, with or without quorum.
type Figures struct {
	Quorum bool
	Voters int
	// Size is how much of the file is in use, which is what Quota limits.
	Size, FileSize, Quota int64
	Records, Watchers     int
	// Commits and Conflicts count this member's attempts at a transaction, since it started.
	Commits, Conflicts uint64
	// CertificateEnds is zero if the certificate cannot be read.
	CertificateEnds time.Time
}

// Figures measures this member.
func (s *Store) Figures() Figures {
	figures := Figures{
		Quorum: s.Quorum() == nil, Quota: s.config.Quota,
		Records: s.mirror.current().entries.Len(), Watchers: s.mirror.watcherCount(),
		Commits: s.commits.Load(), Conflicts: s.conflicts.Load(),
	}
	// A store that is stopping has no size to give.
	_ = s.use(func() error {
		backend := s.etcd.Server.Backend()
		figures.Voters, figures.Size, figures.FileSize = s.voters(), backend.SizeInUse(), backend.Size()
		return nil
	})
	if cert, err := s.config.peerCertificate(); err == nil {
		figures.CertificateEnds = cert.NotAfter
	}
	return figures
}
