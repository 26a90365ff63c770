package doctor_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/doctor"
	"github.com/grigri-dev/grigri/internal/vitals"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

type fleet struct {
	doctor.Facts
	client doctor.Client
}

func release(n int) version.Number { return version.Number{Major: 3, Minor: 6, Patch: 14, Build: n} }

// healthy has three controllers, and a model with one machine.
func healthy() *fleet {
	f := &fleet{
		doctor.Facts{Asked: "0", Time: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), StatePort: 37017},
		doctor.Client{Controller: "prod", Version: release(2), Restart: []params.Remedy{{Advice: "Start", Command: "start"}}},
	}
	f.Models = []doctor.Model{{Name: "admin/controller", IsController: true, Version: release(2)}, {Name: "bob/web", Version: release(2)}}
	machine := doctor.Machine{Agent: doctor.Agent{ID: "7"}, Connected: true, Heard: true, Version: release(2)}
	f.Models[1].Machines = []doctor.Machine{machine}
	for _, id := range []string{"0", "1", "2"} {
		f.Controllers = append(f.Controllers, doctor.Controller{
			ID: id, Voter: true, Quorum: true, Version: release(2), StoreSize: 1 << 20, StoreQuota: 4 << 30,
			Certificates: map[string]time.Time{doctor.APICertificate: f.Time.AddDate(7, 0, 0)},
		})
		machine.ID, machine.IsController = id, true
		f.Models[0].Machines = append(f.Models[0].Machines, machine)
	}
	return f
}

func (f *fleet) machine() *doctor.Machine { return &f.Models[1].Machines[0] }

func (f *fleet) stop(i int) {
	f.Controllers[i] = doctor.Controller{ID: strconv.Itoa(i), Voter: true, Error: fmt.Sprintf("machine %d is silent", i)}
	f.Models[0].Machines[i].Connected = false
}

// outline has a line for each finding, with its commands, and for each check that was not made.
func outline(report doctor.Report) string {
	var lines []string
	for _, check := range report.Checks {
		if check.Status == doctor.Unknown {
			lines = append(lines, check.Name+" unknown")
		}
		for _, finding := range check.Findings {
			line := fmt.Sprintf("%s %s %s: %s", check.Name, finding.Status, finding.Kind, finding.Cause)
			for _, remedy := range finding.Remedies {
				line += " <" + strings.TrimPrefix(remedy.Command, "grigri ") + ">"
			}
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

func (suite) TestEachCheckCanFail(c *gc.C) {
	full := []vitals.Disk{{Path: "/var/lib/juju", Size: 20 << 30, Free: 1 << 20}}
	failing := []agentapi.FailingWorker{{Name: "w", Failures: 4, Error: "boom"}}
	for _, t := range []struct {
		spoil func(*fleet)
		want  string
	}{
		{func(*fleet) {}, ""},
		{func(f *fleet) { f.stop(1) },
			"quorum trouble controller-down: machine 1 is silent <start> <remove-machine -m prod:admin/controller 1 --force> <enable-ha -c prod>"},
		{func(f *fleet) { f.stop(1); f.stop(2); f.Controllers[0].Quorum, f.machine().Connected = false, false },
			"quorum trouble no-quorum: .* 2 of the 3 controllers <start> <recover-controller -c prod>\n(.*controller-down.*\n){2}workers unknown"},
		{func(f *fleet) {
			f.Controllers[0].Quorum, f.Controllers[1].Quorum, f.Controllers[2].Quorum = false, false, false
		},
			"quorum trouble no-quorum: .* have not elected a leader <>\nworkers unknown"},
		{func(f *fleet) { f.Controllers[2].Quorum = false }, "quorum trouble controller-cut-off: controller machine 2 .*"},
		{func(f *fleet) { f.Controllers[2].Voter, f.Controllers[2].Joining = false, "it is slow" },
			"quorum warning joining-controller: .* 2 has no vote yet: it is slow .*\nquorum warning even-voters: .*"},

		{func(f *fleet) { f.Controllers[1].Disks = full }, "disks trouble low-disk: controller machine 1 has 1.0 MiB free of 20 GiB .*"},
		{func(f *fleet) { f.machine().Disks = full }, "disks trouble low-disk: machine 7 of model bob/web .* <ssh -m prod:bob/web 7 .*>"},
		{func(f *fleet) { f.Controllers[1].StoreSize = 7 << 29 }, "disks warning full-store: the store holds 3.5 GiB of 4.0 GiB .*"},
		{func(f *fleet) { f.Controllers[1].StoreSize = 5 << 30 }, "disks trouble full-store: .*"},

		{func(f *fleet) { f.Controllers[1].Certificates[doctor.StoreCertificate] = f.Time.AddDate(0, 0, -1) },
			"certificates trouble expiring-certificate: the store certificate of controller machine 1 ended on 2029-12-31.*"},
		{func(f *fleet) { f.Controllers[0].Certificates[doctor.Authority] = f.Time.AddDate(0, 6, 0) },
			"certificates warning expiring-authority: .* ends on 2030-07-01.*"},

		{func(f *fleet) { f.machine().Skew = 50 * time.Second }, ""},
		{func(f *fleet) { f.machine().Skew = -3 * time.Hour },
			"clocks trouble clock-skew: the clock of machine 7 of model bob/web is 3h0m behind that of controller machine 0 .*"},
		{func(f *fleet) { f.client.Skew = time.Hour }, "clocks trouble clock-skew: the clock of this client is 1h0m ahead of .* <sudo timedatectl .*>"},
		{func(f *fleet) {
			f.Controllers[1].Skew, f.Controllers[2].Skew, f.machine().Skew, f.client.Skew = time.Hour, time.Hour, time.Hour, time.Hour
		}, "clocks trouble clock-skew: the clock of controller machine 0 is 1h0m behind that of controller machine 1 .*"},

		{func(f *fleet) { f.Controllers[0].Version = release(1) }, "versions trouble controller-version: controller machine 0 runs 3.6.14.1, .*"},
		{func(f *fleet) { f.machine().Version = release(1) }, "versions trouble agent-version: machine 7 .* should run 3.6.14.2 .*"},
		{func(f *fleet) { f.Models[1].Version, f.machine().Version = release(1), release(1) },
			"versions warning model-version: .* <upgrade-model -m prod:bob/web>"},
		{func(f *fleet) { f.Upgrade, f.Controllers[0].Version = "swapping binaries", release(3) },
			"versions warning upgrade: swapping binaries <why -m prod:admin/controller>"},
		{func(f *fleet) { f.machine().Upgrading, f.machine().Version = true, release(1) },
			"versions warning upgrade: machine 7 of model bob/web is being upgraded to 3.6.14.2 <why -m prod:bob/web 7>"},
		{func(f *fleet) { f.machine().Upgrading, f.machine().Connected = true, false }, "versions warning upgrade: .*"},
		{func(f *fleet) { f.client.Version = release(3) }, "versions warning client-version: .* <upgrade-controller -c prod>"},

		{func(f *fleet) { f.machine().Connected = false }, "workers trouble lost-agent: .* <why -m prod:bob/web 7>"},
		{func(f *fleet) { f.machine().Failing = failing }, "workers trouble failing-worker: worker w of machine 7 .* 4 times in a row: boom .*"},
		{func(f *fleet) { f.Models[1].Failing = failing }, "workers trouble failing-worker: .* <engine -m prod:bob/web model>"},
		{func(f *fleet) { f.Models[1].Units = []doctor.Agent{{ID: "db/0", Failing: failing}} }, "workers trouble .* <engine -m prod:bob/web db/0>"},
	} {
		f := healthy()
		t.spoil(f)
		report := doctor.Examine(f.Facts, f.client)
		c.Check(outline(report), gc.Matches, t.want)
		c.Check(report.Status == doctor.Trouble, gc.Equals, strings.Contains(t.want, "trouble"), gc.Commentf("%s", t.want))
	}
}

func (suite) TestFindingsAreBoundedWithTroubleFirst(c *gc.C) {
	f := healthy()
	for range 100 {
		f.Models = append(f.Models, doctor.Model{Name: "old", Version: release(1)})
	}
	f.Models[len(f.Models)-1].Machines = []doctor.Machine{*f.machine()}
	check := doctor.Examine(f.Facts, f.client).Checks[4]
	c.Assert(check.Findings, gc.HasLen, 20)
	c.Check([]any{check.Status, check.Findings[0].Kind, check.Omitted}, jc.DeepEquals, []any{doctor.Trouble, "agent-version", 81})
}
