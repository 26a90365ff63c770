package agentfacades

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/rpc"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

const (
	modelTarget = "model"
	// reportTimeout is how long a user waits for an agent to answer.
	reportTimeout = 15 * time.Second
)

func registerEngines(r *facade.Registry) {
	relay := &reportRelay{desks: map[engineID]*reportDesk{}}
	relay.question = facade.NewQuestion(r, "engine-report", relay.ownReport)
	f := r.Facade("Engines", facade.OnModel, agentapi.Version)
	facade.Method(f, "Report", facade.ModelAdmin, relay.report)
	facade.Waiting(f, "AwaitRequest", facade.Agent, relay.awaitRequest)
	facade.Action(f, "Answer", facade.Agent, relay.answer)
	facade.Action(f, "SetFailing", facade.Agent, setFailing)
}

// reportRelay carries users' requests for a report to the agents, and the answers back.
type reportRelay struct {
	// question takes an engineID's target to whichever controller its agent waits at.
	question facade.Question[string, params.EngineReport]

	mu     sync.Mutex
	serial int64
	// desks has an entry only while a user or an agent waits at it.
	desks map[engineID]*reportDesk
}

// engineID names an engine as users do: by machine id or unit name, or else as modelEngine does.
type engineID struct{ modelUUID, target string }

// modelEngine is the target of the engine that one controller runs for the model.
func modelEngine(controller string) string { return modelTarget + " on " + controller }

// reportDesk is where one engine's agent and users meet.
type reportDesk struct {
	visitors int
	// requests holds where to send each unanswered request's report, by serial.
	requests map[int64]chan<- json.RawMessage
	// agents are woken when a request arrives.
	agents []*waitingAgent
}

// enter returns the engine's desk, which lasts at least until leave is called.
func (r *reportRelay) enter(id engineID) (desk *reportDesk, leave func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.desks[id] == nil {
		r.desks[id] = &reportDesk{requests: map[int64]chan<- json.RawMessage{}}
	}
	desk = r.desks[id]
	desk.visitors++
	return desk, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if desk.visitors--; desk.visitors == 0 {
			delete(r.desks, id)
		}
	}
}

func (r *reportRelay) report(ctx context.Context, c *facade.Context, args params.EngineReportArgs) (params.EngineReport, error) {
	who, err := checkTarget(ctx, c, args.Target)
	if err != nil {
		return params.EngineReport{}, errors.Trace(err)
	}
	target := args.Target
	if target == modelTarget {
		responsible, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) (string, error) { return v.Responsible(), nil })
		if err != nil {
			return params.EngineReport{}, errors.Trace(err)
		}
		target = modelEngine(cmp.Or(responsible, c.Peers.Self()))
	}
	asking, giveUp := context.WithCancel(ctx)
	defer giveUp()
	defer c.Clock.AfterFunc(reportTimeout, giveUp).Stop()
	for answer := range r.question.AskAll(asking, c, target) {
		if answer.Err == nil {
			return answer.Value, nil
		}
	}
	return params.EngineReport{}, cmp.Or(ctx.Err(),
		errors.Errorf("%s did not answer within %s\nLook for the cause with \"grigri debug-log\".", who, reportTimeout))
}

// ownReport waits until an agent brings the report to this controller, or ctx ends.
func (r *reportRelay) ownReport(ctx context.Context, c *facade.Context, target string) (params.EngineReport, error) {
	desk, leave := r.enter(engineID{c.ModelUUID, target})
	defer leave()

	answer := make(chan json.RawMessage, 1)
	r.mu.Lock()
	r.serial++
	serial := r.serial
	desk.requests[serial] = answer
	for _, agent := range desk.agents {
		agent.wake()
	}
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(desk.requests, serial)
	}()

	select {
	case report := <-answer:
		return params.EngineReport{Report: report}, nil
	case <-ctx.Done():
		return params.EngineReport{}, ctx.Err()
	}
}

// checkTarget describes the agent that runs the target's engine, or says why none can answer.
func checkTarget(ctx context.Context, c *facade.Context, target string) (who string, err error) {
	var tag names.Tag
	var advice string
	switch {
	case target == modelTarget:
		return "the model's engine", nil
	case names.IsValidMachine(target):
		tag = names.NewMachineTag(target)
		advice = fmt.Sprintf("Check the machine with \"grigri status\", and read %s.log on it.", tag)
	case names.IsValidUnit(target):
		tag = names.NewUnitTag(target)
		advice = "The report of its machine includes the unit's, under unit-agent-deployer."
	default:
		return "", errors.NewNotValid(nil, fmt.Sprintf("%q is not a machine id, a unit name or %q", target, modelTarget))
	}
	if _, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) (life.Value, error) { return v.Life(tag) }); err != nil {
		return "", errors.Trace(err)
	}
	who = "the agent of " + names.ReadableString(tag)
	if !c.Presence.Connected(c.ModelUUID, tag) {
		return "", errors.Errorf("%s is not connected to the controller\n%s", who, advice)
	}
	return who, nil
}

// waitingAgent is a call of AwaitRequest.
type waitingAgent struct {
	relay       *reportRelay
	desk        *reportDesk
	wake, leave func()
}

func (r *reportRelay) awaitRequest(ctx context.Context, c *facade.Context, args agentapi.EngineArgs) (facade.Wait, error) {
	id, err := callersEngine(c, args)
	if err != nil {
		return nil, err
	}
	agent := &waitingAgent{relay: r, wake: rpc.Waker(ctx)}
	agent.desk, agent.leave = r.enter(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	agent.desk.agents = append(agent.desk.agents, agent)
	return agent, nil
}

func (a *waitingAgent) Check(context.Context) (any, bool, error) {
	a.relay.mu.Lock()
	defer a.relay.mu.Unlock()
	return agentapi.ReportRequest{Serial: a.relay.serial}, len(a.desk.requests) > 0, nil
}

func (a *waitingAgent) Close() {
	defer a.leave()
	a.relay.mu.Lock()
	defer a.relay.mu.Unlock()
	a.desk.agents = slices.DeleteFunc(a.desk.agents, func(other *waitingAgent) bool { return other == a })
}

// answer serves only the requests made before the report was taken.
func (r *reportRelay) answer(_ context.Context, c *facade.Context, args agentapi.ReportAnswer) error {
	id, err := callersEngine(c, args.EngineArgs)
	if err != nil {
		return err
	}
	desk, leave := r.enter(id)
	defer leave()
	r.mu.Lock()
	defer r.mu.Unlock()
	for serial, user := range desk.requests {
		if serial <= args.Serial {
			user <- args.Report
			delete(desk.requests, serial)
		}
	}
	return nil
}

func callersEngine(c *facade.Context, args agentapi.EngineArgs) (engineID, error) {
	switch {
	case args.Model && c.Caller.Is(facade.ControllerAgent):
		return engineID{c.ModelUUID, modelEngine(c.Caller.Tag.Id())}, nil
	case !args.Model && c.Caller.Is(facade.Machine|facade.Unit):
		return engineID{c.ModelUUID, c.Caller.Tag.Id()}, nil
	}
	return engineID{}, facade.ErrPermission
}
