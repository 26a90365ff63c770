package store

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"time"

	"github.com/juju/errors"
	"go.etcd.io/etcd/client/pkg/v3/transport"

	"github.com/grigri-dev/grigri/internal/atomicfile"
	"github.com/grigri-dev/grigri/internal/pki"
)

// renewalPoll is how soon a jump of the clock is noticed.
const renewalPoll = time.Minute

// peerFile has this member's certificate and key. They share a file so that they are replaced together.
func (c Config) peerFile() string { return filepath.Join(c.Dir, "peer", "member.pem") }

func (c Config) peerCertificate() (*x509.Certificate, error) {
	data, err := os.ReadFile(c.peerFile())
	if err != nil {
		return nil, errors.Trace(err)
	}
	return pki.Parse(string(data))
}

// certified reports whether the certificate on disk will do. Keeping it lets a
// member start with its clock unset, or its disk full.
func (c Config) certified() bool {
	pair, err := tls.LoadX509KeyPair(c.peerFile(), c.peerFile())
	return err == nil && c.PeerCA.Issued(pair.Leaf) && !pki.Due(pair.Leaf, c.Clock.Now())
}

func (c Config) issuePeerCertificate() error {
	pair, err := c.PeerCA.IssuePeer(c.Clock.Now())
	if err != nil {
		return errors.Trace(err)
	}
	return c.writePeerFile(c.peerFile(), pair.Cert+pair.Key)
}

// writePeerFile leaves alone a file that is right already.
func (c Config) writePeerFile(path, content string) error {
	if old, err := os.ReadFile(path); err == nil && string(old) == content {
		return nil
	}
	return atomicfile.Write(path, []byte(content), 0o600)
}

// writePeerTLS sees that this member has a certificate. etcd reads it only from a file, at each handshake.
func writePeerTLS(config Config) (transport.TLSInfo, error) {
	dir := filepath.Dir(config.peerFile())
	info := transport.TLSInfo{
		CertFile:       config.peerFile(),
		KeyFile:        config.peerFile(),
		TrustedCAFile:  filepath.Join(dir, "ca.pem"),
		ServerName:     pki.PeerName,
		ClientCertAuth: true,
		// A peer's source address differs from the one it listens on behind NAT and on loopback.
		SkipClientSANVerify: true,
	}
	authority, err := config.PeerCA.Lasting()
	if err != nil {
		return info, errors.Trace(err)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return info, errors.Trace(err)
	}
	if err := config.writePeerFile(info.TrustedCAFile, authority); err != nil {
		return info, errors.Trace(err)
	}
	if config.certified() {
		return info, nil
	}
	return info, errors.Trace(config.issuePeerCertificate())
}

// renewCertificate replaces this member's certificate when it is due. Connections that are open stay so.
func (s *Store) renewCertificate(ctx context.Context) error {
	timer := s.config.Clock.NewTimer(renewalPoll)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-timer.Chan():
			timer.Reset(renewalPoll)
		}
		if s.config.certified() {
			continue
		}
		if err := s.config.issuePeerCertificate(); err != nil {
			s.config.Logger.Warningf("cannot renew the store's certificate: %v", err)
		} else {
			s.config.Logger.Infof("renewed the store's certificate")
		}
	}
}
