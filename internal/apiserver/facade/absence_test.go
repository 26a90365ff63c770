package facade_test

import (
	"strconv"
	"time"

	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/names"
)

type absenceSuite struct{}

var _ = gc.Suite(absenceSuite{})

func (absenceSuite) TestRecordsAreBounded(c *gc.C) {
	const agents = 5000
	var absences facade.Absences
	for i := range agents {
		absences.Refused("model", names.NewMachineTag(strconv.Itoa(i)), "source", time.Time{})
	}
	c.Check(absences.In("model"), gc.HasLen, 4096)
	c.Check(absences.In("other"), gc.HasLen, 0)
}
