package controller

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

func (s *suite) TestNewerVersionsShowAsAvailable(c *gc.C) {
	packages := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/dist/SHA256SUMS" {
			fmt.Fprint(w, "aa  grigri_3.6.14.30_linux_amd64.deb\r\nbb  grigri_3.6.14.4_linux_arm64.tar.gz\r\ncc  juju_4.0.0_linux_amd64.tgz\r\n")
		}
	}))
	defer packages.Close()
	c.Assert(s.bootstrap(c), jc.ErrorIsNil)
	s.start(c)
	ctx, st := context.Background(), s.backend(c).state
	await := func(available string) {
		agenttest.AwaitModel(c, st, statetest.ControllerModelUUID, available, func(v state.ModelView) bool {
			return v.UpgradeProgress().Available == version.MustParse(available)
		})
	}

	uploaded := tools.Tools{Version: version.Binary{Number: version.MustParse("3.6.14.20"), Release: "ubuntu", Arch: "amd64"}}
	c.Assert(st.OfferAgentBinary(ctx, uploaded), jc.ErrorIsNil)
	await("3.6.14.20")
	model := st.Model(statetest.ControllerModelUUID)
	c.Assert(model.UpdateConfig(ctx, map[string]any{"agent-metadata-url": packages.URL + "/dist/"}, nil), jc.ErrorIsNil)
	await("3.6.14.30")
	c.Assert(model.UpdateConfig(ctx, nil, []string{"agent-metadata-url"}), jc.ErrorIsNil)
	await("3.6.14.20")
}
