package simplestreams_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/simplestreams"
	"github.com/grigri-dev/grigri/internal/simplestreams/streamtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

func (suite) TestImagesOfOneArchitectureNewestFirst(c *gc.C) {
	old, newer := streamtest.Container("ubuntu@24.04", "amd64", "20260101", "a"), streamtest.Container("ubuntu@24.04", "amd64", "20260101.1", "b")
	newer.Type = "virtual-machine"
	server := streamtest.Start(old, newer,
		streamtest.Container("ubuntu@24.04", "arm64", "20260101", "c"),
		streamtest.Container("ubuntu@24.04", "amd64", "20260102", "not a digit"))
	defer server.Close()
	images, err := simplestreams.Server{URL: server.URL + "/"}.Images(context.Background(), "amd64")
	c.Check(err, jc.ErrorIsNil)
	c.Check(images, jc.DeepEquals, []cloud.Image{newer, old})
}

func (suite) TestWhatIsNotAnImageServerIsNamed(c *gc.C) {
	const unreadable = "cannot read streams/v1/index.json as simplestreams: "
	for index, want := range map[string]string{
		"<html>":      unreadable + "invalid character.*",
		"[]":          unreadable + "want a JSON object",
		"{}":          unreadable + `it has no "index"`,
		`{"index": {`: unreadable + ".*(EOF|end of JSON input)",
		`{"index": {"a": {"datatype": "image-downloads", "path": "a.json"}}}`: "cannot fetch a.json: the server answered 404 Not Found",
	} {
		mux := http.NewServeMux()
		mux.HandleFunc("/streams/v1/index.json", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, index) })
		server := httptest.NewServer(mux)
		_, err := simplestreams.Server{URL: server.URL}.Images(context.Background(), "amd64")
		c.Check(err, gc.ErrorMatches, want)
		server.Close()
	}
}

func (suite) TestAModelWithALocalImageHasNoServerUnlessItNamesOne(c *gc.C) {
	for want, values := range map[string]map[string]string{
		"":                       {"lxd-image": "mine"},
		"https://mirror.example": {"lxd-image": "mine", "image-metadata-url": "https://mirror.example"},
	} {
		settings, err := config.New(values)
		c.Assert(err, jc.ErrorIsNil)
		c.Check(simplestreams.Configured(settings).URL, gc.Equals, want)
	}
}
