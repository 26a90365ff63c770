package registration_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/registration"
)

func Test(t *testing.T) { gc.TestingT(t) }

type registrationSuite struct{}

var _ = gc.Suite(registrationSuite{})

func (registrationSuite) TestTokenSurvivesWrappingButNotCutting(c *gc.C) {
	token := registration.Token{User: "bob", Addresses: []string{"10.0.0.5:17070", "[::1]:17070"}, Key: registration.NewKey(), ControllerName: "my_prod"}
	text, err := token.Encode()
	c.Assert(err, jc.ErrorIsNil)
	parsed, err := registration.ParseToken(" " + text[:30] + "\r\n  " + text[30:] + "\n")
	c.Assert(err, jc.ErrorIsNil)
	c.Check(parsed, jc.DeepEquals, token)
	for n := range len(text) - 4 {
		_, err := registration.ParseToken(text[:n])
		c.Check(err, gc.ErrorMatches, "(?s).*incomplete or damaged.*")
	}
}

func (registrationSuite) TestAnImpostorLearnsNothingAndIsNotBelieved(c *gc.C) {
	key := registration.NewKey()
	forged, err := json.Marshal(registration.Seal(registration.NewKey(), registration.Welcome{CACert: "the impostor's"}))
	c.Assert(err, jc.ErrorIsNil)
	for _, answer := range []func(request []byte) []byte{
		func(request []byte) []byte { return request },
		func([]byte) []byte { return forged },
		func([]byte) []byte { return []byte(`{"nonce":"AAAA","cipher-text":null,"ca-cert":"x"}`) },
	} {
		impostor := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			request, _ := io.ReadAll(r.Body)
			c.Check(string(request), gc.Not(jc.Contains), "hunter2")
			c.Check(string(request), gc.Not(jc.Contains), base64.StdEncoding.EncodeToString(key))
			_, _ = w.Write(answer(request))
		}))
		token := registration.Token{User: "bob", Addresses: []string{impostor.Listener.Addr().String()}, Key: key}
		_, err := token.Redeem(context.Background(), "hunter2")
		c.Check(err, gc.ErrorMatches, ".*cannot show that it is the controller")
		impostor.Close()
	}
}
