package apiserver

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/doctor"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/vitals"
	"github.com/grigri-dev/grigri/names"
)

// checkup is what a controller knows of itself, and of the machines that are connected to it.
type checkup struct {
	Self     doctor.Controller `json:"self"`
	Time     time.Time         `json:"time"`
	Machines []vitals.Machine  `json:"machines"`
}

// factsRoute serves "grigri doctor".
func (s *Server) factsRoute() http.Handler {
	question := facade.NewQuestion(s.registry, "checkup", func(context.Context, *facade.Context, struct{}) (checkup, error) { return s.checkup(), nil })
	return withoutQuorum(s.authenticated(facade.Superuser, func(c *facade.Context, w http.ResponseWriter, r *http.Request) error {
		answers, heard := map[string]doctor.Controller{}, []vitals.Machine(nil)
		asked := c.Clock.Now()
		for answer := range question.AskAll(r.Context(), c, struct{}{}) {
			if answer.Err != nil {
				answers[answer.Controller] = doctor.Controller{Error: answer.Err.Error()}
				continue
			}
			own := answer.Value.Self
			own.Skew = vitals.Skew(asked, answer.Value.Time, c.Clock.Now())
			answers[answer.Controller] = own
			for _, machine := range answer.Value.Machines {
				machine.Skew += own.Skew
				heard = append(heard, machine)
			}
		}
		facts, err := state.Read(r.Context(), c.State, func(v state.View) (doctor.Facts, error) { return s.survey(v, answers, heard) })
		if err != nil {
			return err
		}
		facts.Time = c.Clock.Now().UTC()
		w.Header().Set("Content-Type", "application/json")
		// A peer that has gone cannot be told so.
		_ = json.NewEncoder(w).Encode(facts)
		return nil
	}))
}

// withoutQuorum has a route read, and check its caller against, this controller's own copy of the records.
func withoutQuorum(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(state.Unconfirmed(r.Context())))
	})
}

func (s *Server) checkup() checkup {
	store := s.services.State.StoreFigures()
	own := doctor.Controller{
		Quorum: store.Quorum, Version: version.Current(), Disks: vitals.Disks(s.dirs...),
		StoreSize: store.Size, StoreQuota: store.Quota, Certificates: map[string]time.Time{},
	}
	if !store.CertificateEnds.IsZero() {
		own.Certificates[doctor.StoreCertificate] = store.CertificateEnds
	}
	if served, err := s.certificate(); err == nil {
		own.Certificates[doctor.APICertificate] = served.Leaf.NotAfter
	}
	if authority, err := pki.Parse(s.services.CACert); err == nil {
		own.Certificates[doctor.Authority] = authority.NotAfter
	}
	return checkup{Self: own, Time: s.services.Clock.Now().UTC(), Machines: s.services.Vitals.Machines("")}
}

// survey joins what the controllers and machines have said to what the store has.
func (s *Server) survey(v state.View, answers map[string]doctor.Controller, heard []vitals.Machine) (doctor.Facts, error) {
	controller, err := v.Controller()
	if err != nil {
		return doctor.Facts{}, err
	}
	facts := doctor.Facts{Asked: s.services.Peers.Self(), StatePort: controller.StatePort}
	for _, machine := range v.ControllerMachines() {
		own, asked := answers[machine.ID]
		if !asked {
			own.Error = "controller machine " + machine.ID + " has not joined"
		}
		own.ID, own.Voter, own.Joining = machine.ID, machine.HasVote(), machine.Seat.Problem
		facts.Controllers = append(facts.Controllers, own)
	}
	byModel := map[string]map[string]vitals.Machine{}
	for _, machine := range heard {
		if byModel[machine.ModelUUID] == nil {
			byModel[machine.ModelUUID] = map[string]vitals.Machine{}
		}
		byModel[machine.ModelUUID][machine.ID] = machine
	}
	for _, record := range v.Models() {
		view, err := v.In(record.UUID)
		if err != nil {
			return doctor.Facts{}, err
		}
		upgrade := view.UpgradeProgress()
		upgrade.SetAsideDown(s.services.Clock.Now(), func(id string) bool { return s.services.Presence.Connected(record.UUID, names.NewMachineTag(id)) })
		model := s.surveyModel(view, byModel[record.UUID], upgrade.Pending)
		if model.IsController = record.UUID == controller.ModelUUID; model.IsController {
			facts.Upgrade = upgrade.Controller
		}
		facts.Models = append(facts.Models, model)
	}
	return facts, nil
}

func (s *Server) surveyModel(v state.ModelView, heard map[string]vitals.Machine, upgrading []string) doctor.Model {
	record, failing := v.Model(), v.FailingWorkers()
	model := doctor.Model{
		Name: record.Owner + "/" + record.Name, Version: record.AgentVersion,
		Failing: failing[names.NewModelTag(record.UUID).String()],
	}
	for _, machine := range v.Machines() {
		tag, reported := names.NewMachineTag(machine.ID), v.MachineStatus(machine.ID)
		connected := s.services.Presence.Connected(record.UUID, tag)
		if machine.Life == life.Dead || !connected && (reported.Agent.Status == status.Pending || !machine.Provisioned()) {
			continue
		}
		latest, isHeard := heard[machine.ID]
		model.Machines = append(model.Machines, doctor.Machine{
			Agent:        doctor.Agent{ID: machine.ID, Failing: failing[tag.String()]},
			IsController: machine.IsController, Connected: connected, Version: reported.AgentVersion,
			Heard: isHeard, Skew: latest.Skew, Disks: latest.Disks, Upgrading: slices.Contains(upgrading, machine.ID),
		})
	}
	for _, owner := range slices.Sorted(maps.Keys(failing)) {
		if tag, err := names.ParseUnitTag(owner); err == nil && s.services.Presence.Connected(record.UUID, tag) {
			model.Units = append(model.Units, doctor.Agent{ID: tag.Id(), Failing: failing[owner]})
		}
	}
	return model
}
