package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/whyview"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/names"
)

const (
	// A model that goes sooner than firstHoldUpCheck is not asked about.
	firstHoldUpCheck = time.Second
	holdUpInterval   = 3 * time.Second
	// maxWatchedModels bounds the connections of one wait.
	maxWatchedModels = 5
)

// reportHoldUps warns of what blocks a removal that has just been accepted.
// The removal stands whether or not the controller can say.
func (inv *invocation) reportHoldUps(ctx context.Context, model modelConn, subjects ...string) {
	if len(subjects) > 0 {
		inv.reportNewHoldUps(ctx, model, map[string]bool{}, subjects...)
	}
}

// reportNewHoldUps leaves out the causes that are in told, and adds the rest to it.
func (inv *invocation) reportNewHoldUps(ctx context.Context, model modelConn, told map[string]bool, subjects ...string) {
	explanation, err := inv.explain(ctx, model, subjects...)
	if err != nil {
		inv.debugf("cannot ask what holds up the removal: %v", err)
		return
	}
	explanation.Causes = slices.DeleteFunc(explanation.Causes, func(cause params.Cause) bool {
		root := cause.Chain[len(cause.Chain)-1]
		key := strings.Join([]string{model.ref.uuid, root.Kind, root.ID, root.State}, "\n")
		known := told[key]
		told[key] = known || !cause.Transient
		return known || cause.Transient || cause.Incidental
	})
	if len(explanation.Causes) > 0 {
		inv.warnf("the removal is held up:\n%s", strings.TrimSuffix(whyview.Text(explanation), "\n"))
	}
}

// holdUpWatch reports, once each, the causes that block the removal of models.
type holdUpWatch struct {
	inv        *invocation
	controller clientstore.Controller
	due        time.Time
	conns      map[string]*api.Conn
	told       map[string]bool
}

func (inv *invocation) watchHoldUps(controller clientstore.Controller) *holdUpWatch {
	return &holdUpWatch{inv, controller, inv.Clock.Now().Add(firstHoldUpCheck), map[string]*api.Conn{}, map[string]bool{}}
}

// check may be called as often as the models are listed. It asks only now and then, and the last time.
func (w *holdUpWatch) check(ctx context.Context, models []params.ModelSummary, doomed func(params.ModelSummary) bool, last bool) {
	if !last && w.inv.Clock.Now().Before(w.due) {
		return
	}
	open := map[string]*api.Conn{}
	for _, model := range models {
		if !doomed(model) || len(open) == maxWatchedModels {
			continue
		}
		conn, err := w.connect(ctx, model.UUID)
		if err != nil {
			w.inv.debugf("cannot ask what holds up model %s: %v", model.Name, err)
			continue
		}
		open[model.UUID] = conn
		ref := modelRef{controller: w.controller, name: qualifiedName(model.ModelDescription), uuid: model.UUID}
		w.inv.reportNewHoldUps(ctx, modelConn{conn, ref}, w.told)
	}
	w.close()
	w.conns, w.due = open, w.inv.Clock.Now().Add(holdUpInterval)
}

// connect takes the last check's connection, or makes one without disturbing the line of progress.
func (w *holdUpWatch) connect(ctx context.Context, modelUUID string) (*api.Conn, error) {
	if conn := w.conns[modelUUID]; conn != nil && conn.Err() == nil {
		delete(w.conns, modelUUID)
		return conn, nil
	}
	info, err := apiInfo(w.controller)
	if err != nil {
		return nil, err
	}
	info.ModelTag = names.NewModelTag(modelUUID)
	return api.Open(ctx, info, api.DialOpts{Timeout: dialTimeout, Clock: w.inv.Clock})
}

func (w *holdUpWatch) close() {
	for _, conn := range w.conns {
		conn.Close()
	}
}
