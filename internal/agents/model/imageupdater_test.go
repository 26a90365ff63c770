package model

import (
	"context"
	"slices"
	"time"

	"github.com/juju/clock/testclock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/simplestreams"
	"github.com/grigri-dev/grigri/internal/simplestreams/streamtest"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

// imagingCloud is apart from fakeCloud, so that no other test asks the default image server.
type imagingCloud struct{ *fakeCloud }

func (imagingCloud) PublishedImages(ctx context.Context, server simplestreams.Server) ([]cloud.Image, error) {
	return server.Images(ctx, "amd64")
}

// lxdSuite has a controller that takes its cloud for LXD.
type lxdSuite struct{ fixture }

var _ = gc.Suite(&lxdSuite{})

func (s *lxdSuite) SetUpTest(c *gc.C) { s.setUp(c, apiservertest.StartOn(c, "lxd")) }

func (s *lxdSuite) TestANewImageIsListedWithinADay(c *gc.C) {
	first, second := streamtest.Container("ubuntu@24.04", "amd64", "20260101", "a"), streamtest.Container("ubuntu@24.04", "amd64", "20260102", "b")
	server := streamtest.Start(first)
	defer server.Close()
	c.Assert(s.model.UpdateConfig(s.ctx, map[string]any{config.LXDImageKey: "mine", config.ImageMetadataURLKey: server.URL}, nil), jc.ErrorIsNil)
	clock, user := testclock.NewClock(time.Now()), s.server.Admin(c, statetest.ModelUUID)
	s.startWith(c, clock, func(spec provider.Spec) (provider.Environ, error) {
		_, err := s.cloud.open(spec)
		return imagingCloud{s.cloud}, err
	})
	await := func(step time.Duration, failing bool, want ...params.PublishedImage) {
		s.eventually(c, func() bool {
			clock.Advance(step)
			listed, err := user.Images(s.ctx)
			c.Assert(err, jc.ErrorIsNil)
			return slices.Equal(listed.Images, want) && failing == (listed.Problem != "")
		})
	}
	await(0, false, params.PublishedImage(first))
	server.Publish(second)
	await(imageInterval, false, params.PublishedImage(second))
	server.Close()
	await(imageInterval, true, params.PublishedImage(second))

	c.Assert(s.model.UpdateConfig(s.ctx, nil, []string{config.ImageMetadataURLKey}), jc.ErrorIsNil)
	await(0, false)
}
