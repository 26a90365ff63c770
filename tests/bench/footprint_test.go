//go:build bench

package bench

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

type footprintSuite struct{ localSuite }

var _ = gc.Suite(&footprintSuite{})

func (*footprintSuite) TestBinarySize(c *gc.C) {
	info, err := os.Stat(filepath.Join(bin, "jujud"))
	c.Assert(err, jc.ErrorIsNil)
	limited("`jujud`, stripped", float64(info.Size())/1e6, 45, "MB").print()
}

func (s *footprintSuite) TestAgentMemory(c *gc.C) {
	const further = 20
	s.bootstrap(c)
	s.Run(c, "deploy", peerCharm)
	units := []string{"peer/0"}
	s.AwaitActive(c, units...)
	agent := s.agentOf(c, "default")
	resting := restingMiB(c, s.agentOf(c, "controller"), agent)
	limited("Idle controller, resident", resting[0], 100, "MiB").print()
	first := resting[1]
	limited("Machine agent with one unit, resident", first, 35, "MiB").print()

	s.Run(c, "add-unit", "peer", "-n", strconv.Itoa(further), "--to", "0"+strings.Repeat(",0", further-1))
	for i := range further {
		units = append(units, "peer/"+strconv.Itoa(1+i))
	}
	s.AwaitActive(c, units...)
	limited("Each of "+strconv.Itoa(further)+" further units, resident", (restingMiB(c, agent)[0]-first)/further, 1, "MiB").print()
}

// restingMiB is the most that each process has resident over the idleWindow.
func restingMiB(c *gc.C, pids ...int) []float64 {
	most := make([]float64, len(pids))
	for range idleWindow / time.Second {
		<-time.After(time.Second)
		for i, pid := range pids {
			most[i] = max(most[i], residentMiB(c, pid))
		}
	}
	return most
}

// agentOf returns the process id of the agent of a model's only machine.
func (s *footprintSuite) agentOf(c *gc.C, model string) int {
	var shown map[string]struct {
		UUID string `json:"model-uuid"`
	}
	c.Assert(json.Unmarshal([]byte(s.Run(c, "show-model", model, "--format", "json")), &shown), jc.ErrorIsNil)
	for _, process := range s.Processes() {
		if slices.Contains(process.Args, "--machine-id") && strings.Contains(process.Args[0], "/"+shown[model].UUID+"/") {
			return process.PID
		}
	}
	c.Fatalf("no agent is running in the model %s", model)
	return 0
}
