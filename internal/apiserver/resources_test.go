package apiserver_test

import (
	"net/http"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

// changing is a file that is written to between two reads.
type changing struct{ reads byte }

func (f *changing) ReadAt(p []byte, _ int64) (int, error) {
	f.reads++
	p[0] = f.reads
	return 1, nil
}

func (s *routesSuite) TestResourceUploadIsVerified(c *gc.C) {
	s.Deploy(c, charmtest.New("web", "resources: {site: {filename: site.tar}}"), 1)
	conn := s.Admin(c, statetest.ModelUUID)
	const path = modelPath + "/applications/web/resources/site"
	c.Check(s.fetch(c, conn, http.MethodGet, path, nil), gc.Equals, params.CodeNotFound)
	for _, content := range []string{"", "pages"} {
		c.Assert(conn.UploadResource(s.ctx, "web", "site", "", strings.NewReader(content), int64(len(content))), jc.ErrorIsNil)
		c.Check(s.fetch(c, conn, http.MethodGet, path, nil), gc.Equals, "200 "+content)
	}

	c.Check(s.fetch(c, conn, http.MethodPut, path, []byte("no hash")), gc.Equals, params.CodeBadRequest)
	c.Check(conn.UploadResource(s.ctx, "web", "site", "", &changing{}, 1), gc.ErrorMatches, `(?s)cannot upload resource "site": its SHA-384 is .*`)
	c.Check(conn.UploadResource(s.ctx, "web", "typo", "", strings.NewReader("x"), 1), gc.ErrorMatches, `.*not found: the charm has site`)
	c.Check(s.fetch(c, conn, http.MethodGet, path, nil), gc.Equals, "200 pages")
}
