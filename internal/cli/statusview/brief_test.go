package statusview_test

import (
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/statusview"
)

func withSubordinate() statusview.Status {
	full := smallModel()
	web := full.Applications["web"].Units["web/2"]
	web.Subordinates = map[string]params.UnitStatus{"logs/0": {
		WorkloadStatus: says("error", ""), AgentStatus: says("lost", ""), PublicAddress: "10.1.2.3",
	}}
	full.Applications["web"].Units["web/2"] = web
	full.Applications["logs"] = params.ApplicationStatus{Exposed: true}
	return statusview.New(full, "dev", statusview.UTCTimes())
}

func (statusSuite) TestLines(c *gc.C) {
	c.Check(withSubordinate().Lines(), gc.Equals, `
- web/2: 127.1.0.2 (agent:idle, workload:active) 443/tcp, 80/tcp, 53/udp
  - logs/0: 10.1.2.3 (agent:lost, workload:error)
`[1:])
}

func (statusSuite) TestSummary(c *gc.C) {
	c.Check(withSubordinate().Summary(), gc.Equals, `
Running on subnets:  10.1.2.3/8, 127.1.0.2/8
   Utilizing ports:  53/udp, 80/tcp, 443/tcp
        # Machines:  (1)
           started:  1

           # Units:  (2)
            active:  1
             error:  1

    # Applications:  (2)
               logs  0/1  exposed
                web  1/1
`[1:])
}
