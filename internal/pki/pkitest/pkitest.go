// Package pkitest gives tests authorities that package pki would not make.
package pkitest

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/pki"
)

// Ending returns an authority with the key of ca that lasts ten years, until
// end. It is as earlier releases made them if organization is "Grigri".
func Ending(c *gc.C, ca pki.KeyPair, organization string, end time.Time) *pki.CA {
	pair, err := ca.TLS()
	c.Assert(err, jc.ErrorIsNil)
	template := pair.Leaf
	template.NotBefore, template.NotAfter = end.AddDate(-10, 0, 0), end
	template.RawSubject, template.Subject.Organization = nil, []string{organization}
	der, err := x509.CreateCertificate(rand.Reader, template, template, template.PublicKey, pair.PrivateKey)
	c.Assert(err, jc.ErrorIsNil)
	ending, err := pki.ParseCA(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), ca.Key)
	c.Assert(err, jc.ErrorIsNil)
	return ending
}
