package cli

import (
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/whyview"
	"github.com/grigri-dev/grigri/internal/clientstore"
)

type outageSuite struct{}

var _ = gc.Suite(outageSuite{})

func (outageSuite) TestNoQuorum(c *gc.C) {
	controller := clientstore.Controller{Name: "prod", APIAddresses: []string{"a:17070", "b:17070"}}
	refusal := errors.Annotate(&params.Error{Code: params.CodeNoQuorum, Message: "no quorum"}, "cannot log in")
	c.Assert(isOutage(refusal), jc.IsTrue)
	explanation := explainOutage(controller, refusal, time.Time{})
	c.Check(explanation.Causes[0].Kind, gc.Equals, "no-quorum")
	c.Check(whyview.Text(explanation), gc.Matches, `(?s)controller prod has no quorum.*a:17070, b:17070.*systemctl restart.*grigri recover-controller\n`)
}
