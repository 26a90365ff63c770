package cli

import (
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
)

type resourcesSuite struct{}

var _ = gc.Suite(resourcesSuite{})

func (resourcesSuite) TestDetailsTellApartTwoUploadsInOneMinute(c *gc.C) {
	upload := func(second int) []params.Resource {
		var r params.Resource
		r.Name, r.Fingerprint, r.Timestamp = "site", []byte{byte(second)}, time.Date(2026, 1, 2, 3, 4, second, 0, time.UTC)
		return []params.Resource{r}
	}
	var behind, current params.UnitResources
	behind.Tag, behind.Resources = "unit-web-0", upload(1)
	current.Tag, current.Resources = "unit-web-1", upload(2)
	_, table, err := showResources(params.ResourcesResult{Resources: upload(2), UnitResources: []params.UnitResources{behind, current}}, false, true)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(table.String(), gc.Matches, `.*\nweb/0 +site +\S+ \(older\) +\S+\nweb/1 +site +\S+ +\S+\n`)
}
