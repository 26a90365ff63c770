package pki

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"sync"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
)

// ErrClock marks a certificate that was refused for its dates. Since
// certificates renew years ahead, the fault lies with a clock.
const ErrClock = errors.ConstError("a clock is wrong")

// Due reports whether a certificate should be replaced: it has under half of a
// new one's life left, or by this clock has yet to begin.
func Due(cert *x509.Certificate, now time.Time) bool {
	return now.AddDate(validYears/2, 0, 0).After(cert.NotAfter) || now.Before(cert.NotBefore)
}

// Parse reads the first certificate of a PEM text.
func Parse(certPEM string) (*x509.Certificate, error) {
	block, _ := pem.Decode([]byte(certPEM))
	if block == nil {
		return nil, errors.New("it is not a PEM certificate")
	}
	return x509.ParseCertificate(block.Bytes)
}

// Dated reports whether cert is an authority that an earlier release made with an end.
func Dated(cert *x509.Certificate) bool {
	return cert.IsCA && slices.Equal(cert.Subject.Organization, subject("").Organization) && cert.NotAfter.Before(never())
}

// Roots trusts the authorities in caPEM. One that is Dated stays trusted after
// its end, since copies of it lie on machines that may be off for any time.
func Roots(caPEM string) (*x509.CertPool, error) {
	roots := x509.NewCertPool()
	if cert, err := Parse(caPEM); err == nil && Dated(cert) {
		cert.NotBefore, cert.NotAfter = always(), never()
		// The pool skips the original, below, as one that it has.
		roots.AddCert(cert)
	}
	if !roots.AppendCertsFromPEM([]byte(caPEM)) {
		return nil, errors.New("cannot read CA certificate: it is not a PEM certificate")
	}
	return roots, nil
}

// Lasting returns the authority's certificate, as PEM, for verifiers other than
// Roots. One that is Dated is signed anew with no end. Its name and key stay, so
// each copy vouches for the same certificates.
func (ca *CA) Lasting() (string, error) {
	if !Dated(ca.cert) {
		return ca.pair.Cert, nil
	}
	template := *ca.cert
	template.NotBefore, template.NotAfter = always(), never()
	// With no randomness, every controller makes the same copy.
	der, err := x509.CreateCertificate(nil, &template, &template, ca.cert.PublicKey, ca.key)
	if err != nil {
		return "", errors.Annotate(err, "cannot renew certificate authority")
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), nil
}

// Issued reports whether the authority signed cert.
func (ca *CA) Issued(cert *x509.Certificate) bool { return cert.CheckSignatureFrom(ca.cert) == nil }

// PeerCertificate returns a function that gives a certificate from IssuePeer,
// and a new one whenever that is Due. It is safe for concurrent use.
func (ca *CA) PeerCertificate(clock clock.Clock) func() (*tls.Certificate, error) {
	var mu sync.Mutex
	var current *tls.Certificate
	return func() (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if now := clock.Now(); current == nil || Due(current.Leaf, now) {
			pair, err := ca.IssuePeer(now)
			if err != nil {
				return nil, errors.Trace(err)
			}
			parsed, err := pair.TLS()
			if err != nil {
				return nil, errors.Trace(err)
			}
			current = &parsed
		}
		return current, nil
	}
}

// BlameClock turns the refusal of a controller's certificate for its dates into
// an ErrClock. Any other error is returned as it is.
func BlameClock(err error, now time.Time) error {
	invalid, ok := errors.AsType[x509.CertificateInvalidError](err)
	if !ok || invalid.Reason != x509.Expired {
		return err
	}
	day := func(t time.Time) string { return t.UTC().Format(time.DateOnly) }
	switch cert := invalid.Cert; {
	case now.Before(cert.NotBefore):
		return errors.WithType(errors.Errorf("%v: this host's says %s, and the controller's certificate begins on %s",
			ErrClock, day(now), day(cert.NotBefore)), ErrClock)
	case cert.IsCA:
		// An authority that an operator supplied does expire.
		return err
	default:
		return errors.WithType(errors.Errorf("%v: this host's says %s, and the controller has not renewed a certificate that ends on %s",
			ErrClock, day(now), day(cert.NotAfter)), ErrClock)
	}
}

// always begins every certificate, so that none is too new for a clock that is behind.
func always() time.Time { return time.Unix(0, 0).UTC() }

// never is the end that RFC 5280 gives a certificate that has none.
func never() time.Time { return time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC) }
