package apiserver_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

func (s *routesSuite) TestPutCharm(c *gc.C) {
	archive := charmtest.New("web").Bytes(c)
	object := "web-" + fmt.Sprintf("%x", sha256.Sum256(archive))[:7]
	const model = "model-" + statetest.ModelUUID
	for _, t := range []struct{ model, object, wanted, outcome string }{
		{model, "web-0000000", "local:web-0", "400 "},
		{model, object, "local:db-0", "400 "},
		{model, object, "ch:web-1", "400 "},
		{model, object, "", "400 "},
		{statetest.ModelUUID, object, "local:web-0", "404 "},
		{"model-", object, "local:web-0", "404 "},
		{model, object, "local:jammy/web-3", "200 local:jammy/web-3"},
		{model, object, "local:web-3", "200 local:web-4"},
	} {
		req, err := http.NewRequestWithContext(s.ctx, http.MethodPut, "https://"+s.Addr+"/"+t.model+"/charms/"+t.object, bytes.NewReader(archive))
		c.Assert(err, jc.ErrorIsNil)
		req.Header = credentials(s.Info(statetest.ModelUUID, admin))
		req.Header.Set("Juju-Curl", t.wanted)
		resp, err := s.http.Do(req)
		c.Assert(err, jc.ErrorIsNil)
		c.Check(fmt.Sprint(resp.StatusCode, " ", resp.Header.Get("Juju-Curl")), gc.Equals, t.outcome, gc.Commentf("%v: %s", t, statusAndBody(c, resp)))
		resp.Body.Close()
	}
}
