// Package pki makes the certificates that a controller is known by.
//
// A controller has two authorities: one that clients and agents trust for its
// API, and one that only the members of its store trust. Keys are ECDSA P-256
// and travel as PEM. Certificates carry the key usages and identifiers that
// strict verifiers, such as Python's, insist on.
//
// An authority has no end, since copies of it are pinned where no controller can
// reach. What it issues lasts ten years, and is Due after five.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"time"

	"github.com/juju/errors"
)

const (
	// ServerName is the name that clients verify, whatever address they dialled.
	ServerName = "juju-apiserver"
	// PeerName is the name that the members of a store verify.
	PeerName = "grigri-peer"

	validYears = 10
)

// KeyPair is a certificate and its private key, both as PEM.
type KeyPair struct {
	Cert string
	Key  string
}

// TLS returns the pair in the form that a TLS server needs.
func (p KeyPair) TLS() (tls.Certificate, error) {
	cert, err := tls.X509KeyPair([]byte(p.Cert), []byte(p.Key))
	return cert, errors.Annotate(err, "cannot load certificate and key")
}

// CA is a certificate authority.
type CA struct {
	pair KeyPair
	cert *x509.Certificate
	key  crypto.PrivateKey
}

// NewCA makes a self-signed authority with the given common name.
func NewCA(name string, now time.Time) (*CA, error) {
	pair, err := issue(nil, now, &x509.Certificate{
		Subject:               subject(name),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign | x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	})
	if err != nil {
		return nil, errors.Annotate(err, "cannot make certificate authority")
	}
	return ParseCA(pair.Cert, pair.Key)
}

// ParseCA loads an authority, and checks that the key belongs to the certificate.
func ParseCA(certPEM, keyPEM string) (*CA, error) {
	parsed, err := tls.X509KeyPair([]byte(certPEM), []byte(keyPEM))
	if err != nil {
		return nil, errors.Annotate(err, "cannot load certificate authority")
	}
	if !parsed.Leaf.IsCA {
		return nil, errors.Errorf("cannot load certificate authority: %q may not sign certificates", parsed.Leaf.Subject.CommonName)
	}
	return &CA{pair: KeyPair{Cert: certPEM, Key: keyPEM}, cert: parsed.Leaf, key: parsed.PrivateKey}, nil
}

// PEM returns the authority's own certificate and key.
func (ca *CA) PEM() KeyPair { return ca.pair }

// IssueServer makes an API server's certificate. It is valid for ServerName,
// the other names that Juju's clients try, and hosts, which are names or IP addresses.
func (ca *CA) IssueServer(now time.Time, hosts ...string) (KeyPair, error) {
	template := leaf(ServerName, x509.ExtKeyUsageServerAuth)
	for _, host := range ServerHosts(hosts...) {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if host != ServerName {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	pair, err := issue(ca, now, template)
	return pair, errors.Annotate(err, "cannot issue server certificate")
}

// ServerHosts returns the Hosts of the certificate that IssueServer makes for hosts.
func ServerHosts(hosts ...string) []string {
	all := []string{ServerName, "localhost", "anything"}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			all = append(all, ip.String())
		} else if host != "" {
			all = append(all, host)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Hosts returns the names and addresses that a certificate is valid for, sorted.
func Hosts(cert *x509.Certificate) []string {
	hosts := slices.Clone(cert.DNSNames)
	for _, ip := range cert.IPAddresses {
		hosts = append(hosts, ip.String())
	}
	slices.Sort(hosts)
	return hosts
}

// IssuePeer makes the certificate with which a store member both dials and answers.
func (ca *CA) IssuePeer(now time.Time) (KeyPair, error) {
	pair, err := issue(ca, now, leaf(PeerName, x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth))
	return pair, errors.Annotate(err, "cannot issue peer certificate")
}

// ClientConfig returns TLS settings that accept only an API server certified by caPEM.
func ClientConfig(caPEM string) (*tls.Config, error) {
	roots, err := Roots(caPEM)
	if err != nil {
		return nil, err
	}
	return &tls.Config{RootCAs: roots, ServerName: ServerName, MinVersion: tls.VersionTLS12}, nil
}

func subject(name string) pkix.Name {
	return pkix.Name{Organization: []string{"Grigri"}, CommonName: name}
}

func leaf(name string, usages ...x509.ExtKeyUsage) *x509.Certificate {
	return &x509.Certificate{
		Subject:               subject(name),
		DNSNames:              []string{name},
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           usages,
		BasicConstraintsValid: true,
	}
}

// issue makes a key and has signer certify it. With no signer it certifies itself.
func issue(signer *CA, now time.Time, template *x509.Certificate) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, errors.Trace(err)
	}
	if signer == nil {
		signer = &CA{cert: template, key: key}
	}
	template.NotBefore, template.NotAfter = always(), now.AddDate(validYears, 0, 0)
	if template.IsCA {
		template.NotAfter = never()
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, signer.cert, key.Public(), signer.key)
	if err != nil {
		return KeyPair{}, errors.Trace(err)
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return KeyPair{}, errors.Trace(err)
	}
	return KeyPair{
		Cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
		Key:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
	}, nil
}
